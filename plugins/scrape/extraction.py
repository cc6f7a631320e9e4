"""Applies a rule to a page."""

import re
from datetime import datetime
from html import escape
from typing import Any
from urllib.parse import urljoin

from bs4.dammit import UnicodeDammit
from cssselect import HTMLTranslator, SelectorError
from lxml import etree

from feedhost.sdk import Document, Item, Page, PluginError, read_date
from feedhost.sdk import gettext as _

PARTS = ("title", "link", "date", "author", "summary")  # each is sought within an item
MOST_ITEMS = 2000
TITLE_LENGTH = 200

_IS_XPATH = re.compile(r"[/(@]|\.(?:[./]|$)|[\w-]+\(|[a-z-]+::")
_DAY = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?\.\d\d?\.\d{4}"
    r"|\d\d?(?:st|nd|rd|th|\.)? [^\W\d]{3,12}\.?,? \d{4}"
    r"|[^\W\d]{3,12}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}",
    re.I,
)
_ANCHORS = "descendant-or-self::a[@href][not(starts-with(@href, 'javascript:') or @href='#')]"
_HEADINGS = "descendant-or-self::*[self::h1|self::h2|self::h3|self::h4|self::h5|self::h6]"
_BLOCKS = ("br", "p", "div", "li", "td", "th", "dt", "dd")


def read(page: Page, rule: dict[str, str]) -> Document:
    """Raises `PluginError` if a selector is wrong, or if any of them finds nothing at all."""
    if not rule.get("items") or rule.keys() - {"items", *PARTS}:
        raise PluginError(
            _("a rule has a selector for items, and may have {parts}").format(
                parts=", ".join(PARTS)
            )
        )
    selectors = {part: _compile(selector, part == "items") for part, selector in rule.items()}
    text = UnicodeDammit(page.body, [page.charset] if page.charset else [], is_html=True)
    root = etree.fromstring(
        (text.unicode_markup or "").encode(), etree.HTMLParser(encoding="utf-8")
    )
    if root is None:
        raise PluginError(_("the page is empty"))
    etree.strip_elements(root, "script", "style", with_tail=False)
    for block in root.iter(_BLOCKS):
        block.tail = f" {block.tail or ''}"
    if "tbody" in rule["items"]:  # A browser adds it, and so it is in the selectors copied there.
        for table in list(root.iterfind(".//table[tr]")):
            etree.SubElement(table, "tbody").extend(table.findall("tr"))
    base = _joined(page.base, _first(root.xpath("//base/@href"))) or page.base

    nodes = [node for node in _found(selectors.pop("items"), root) if etree.iselement(node)]
    if len(nodes) > MOST_ITEMS:
        raise PluginError(
            _("{selector} finds over {most} items; narrow it").format(
                selector=rule["items"], most=MOST_ITEMS
            )
        )
    picked = [
        {part: _first(_found(how, node)) for part, how in selectors.items()} for node in nodes
    ]
    items = [item for pair in zip(nodes, picked, strict=True) if (item := _item(*pair, base)).title]
    for part in selectors if nodes else ():
        if all(parts[part] is None for parts in picked):
            raise PluginError(
                _("{selector} finds no {part} in any item").format(selector=rule[part], part=part)
            )
    if not items:
        raise PluginError(_("{selector} finds no element with text").format(selector=rule["items"]))
    if "date" in rule and not any(item.published for item in items):
        raise PluginError(
            _("{selector} finds no date in a known form; leave date out").format(
                selector=rule["date"]
            )
        )
    return Document(items, _text(root.find(".//title")), page.base)


def _compile(selector: str, for_items: bool) -> etree.XPath:
    try:
        if not _IS_XPATH.match(selector):
            return etree.XPath(HTMLTranslator().css_to_xpath(selector))
        # In an item, //a surely means that item's links, and not the page's.
        return etree.XPath("." * (selector.startswith("//") and not for_items) + selector)
    except (SelectorError, etree.XPathError):
        wrong = _("{selector} is not a CSS selector, nor XPath, which starts with / or ./")
        raise PluginError(wrong.format(selector=selector)) from None


def _found(selector: etree.XPath, node: Any) -> list[Any]:
    try:
        found = selector(node)
    except etree.XPathError as error:
        raise PluginError(
            _("{selector} cannot be worked out: {problem}").format(
                selector=selector.path, problem=error
            )
        ) from None
    return found if isinstance(found, list) else [str(found)] if found else []


def _item(node: Any, parts: dict[str, Any], base: str) -> Item:
    def part(name: str, *usual: str) -> Any:
        if name in parts:
            return parts[name]
        return _first([found for path in usual for found in node.xpath(path)])

    title = part("title", _HEADINGS, f"{_ANCHORS}[normalize-space()]", ".")
    link = parts.get("link", title)
    if etree.iselement(link):
        anchors = link.xpath(_ANCHORS) or link.xpath("ancestor::a[@href]")
        anchors = anchors or ([] if "link" in parts else node.xpath(_ANCHORS))
        link = anchors[0].get("href") if anchors else None
    elif "link" not in parts:
        link = _first(node.xpath(f"{_ANCHORS}/@href"))
    # By default none: the rest of an item often holds counts and ages, which would read as edits.
    summary = part("summary")
    if etree.iselement(summary):
        summary = etree.tostring(summary, encoding="unicode", method="html", with_tail=False)
    elif summary:
        summary = escape(summary)
    return Item(
        title=_text(title)[:TITLE_LENGTH],
        link=_joined(base, link),
        published=_date(part("date", ".//time")),
        author=_text(part("author")) or None,
        summary=summary,
        base=base,
    )


def _first(found: Any) -> Any:
    return found[0] if found else None


def _joined(base: str, link: str | None) -> str | None:
    try:
        return urljoin(base, link.strip()) if link else None
    except ValueError:
        return None


def _text(node: Any) -> str:
    return " ".join(str(node.xpath("string()") if etree.iselement(node) else node or "").split())


def _date(node: Any) -> datetime | None:
    text = (node.get("datetime") if etree.iselement(node) else None) or _text(node)
    among_words = _DAY.search(text)
    return read_date(text) or (read_date(among_words[0]) if among_words else None)
