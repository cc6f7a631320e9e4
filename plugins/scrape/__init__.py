"""Feeds made from pages by selectors. A rule belongs to a page, so only owners make them."""

import re
from hashlib import sha256
from typing import Any
from urllib.parse import urldefrag, urlsplit

from feedhost.sdk import Call, Document, Page, Plugin, PluginError, Rights
from feedhost.sdk import gettext as _

from .extraction import PARTS, read

plugin = Plugin()

PREVIEW_ITEMS = 3
PREVIEW_TITLE = 120
USAGE = "URL SELECTOR [title: SELECTOR] [link: ...] [date: ...] | save [NAME] | list | forget URL"

_PART = re.compile(rf"(?:^|\s)({'|'.join(PARTS)})(?::\s|=)", re.I)


@plugin.source(chosen="pages")
def scraped(page: Page) -> Document | None:
    rule = _rule(page.url, page.base)
    if rule is None:
        return None
    matched = f"matched {sha256(page.url.encode()).hexdigest()}"
    try:
        document = read(page, rule)
    except PluginError as error:
        problem = f"layout does not match its scrape rule: {error}"
        if plugin.state.get(matched):
            plugin.state.delete(matched)
            plugin.tell_owners(
                f"a page on {urlsplit(page.url).hostname} has changed; its {problem}"
            )
        raise PluginError(f"the page's {problem}") from None
    plugin.state.set(matched, True)
    if page.base != page.url and plugin.choice("pages", page.base) is None:
        # If the move is permanent, the feed will soon go by its new address alone.
        with plugin.state.edit("pages", {}) as pages:
            pages[page.base] = {"moved_from": _origin(page.url)}
    return document


@plugin.command("scrape", usage=USAGE, rights=Rights.OWNER)
def scrape(call: Call) -> list[str]:
    """Preview a feed made from a page by CSS or XPath selectors; then save follows it here."""
    first, __, rest = call.text.partition(" ")
    rest = rest.strip()
    match first.lower():
        case "save":
            return [_save(call, rest or None)]
        case "forget":
            return [_forget(rest)]
        case "list":
            return _list()
    if not (first.lower().startswith(("http://", "https://")) and rest):
        raise PluginError(
            _("give a page and what to pick, as in: scrape https://example.org/ article")
        )
    return _preview(call, urldefrag(first).url, _parse_rule(rest))


def _origin(url: str) -> str:
    rule = plugin.choice("pages", url)
    return str(rule.get("moved_from", url)) if isinstance(rule, dict) else url


def _rule(*urls: str) -> dict[str, str] | None:
    rule: Any = next(filter(None, (plugin.choice("pages", _origin(url)) for url in urls)), None)
    return {"items": rule} if isinstance(rule, str) else rule


def _parse_rule(text: str) -> dict[str, str]:
    items, *named = _PART.split(text)
    rule = {"items": items} | dict(zip(map(str.lower, named[::2]), named[1::2], strict=True))
    return {part: _unquoted(selector.strip()) for part, selector in rule.items()}


def _unquoted(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ('""', "''") else text


def _preview(call: Call, url: str, rule: dict[str, str]) -> list[str]:
    plugin.state.delete(_draft(call))
    response = plugin.fetch(url)
    if not response.ok:
        raise PluginError(_("that page answered HTTP {status}").format(status=response.status))
    page = Page(url, response.url, response.headers.get("content-type", ""), response.body)
    items = read(page, rule).items
    plugin.state.set(_draft(call), [url, rule])
    lines = [
        f"{number}. {(item.title or '')[:PREVIEW_TITLE]} {item.link or _('(no link)')}"
        + (f" {item.published:%Y-%m-%d}" if item.published else "")
        for number, item in enumerate(items[:PREVIEW_ITEMS], 1)
    ]
    found = _('Found {count} in all. To follow them here, say "scrape save [NAME]".')
    return [*lines, found.format(count=len(items))]


def _draft(call: Call) -> str:
    return f"draft {call.reply_to}"


def _save(call: Call, name: str | None) -> str:
    if not (draft := plugin.state.get(_draft(call))):
        raise PluginError(_("preview a page first: scrape URL SELECTOR"))
    url, rule = draft
    if url in plugin.settings.get("pages", {}):
        raise PluginError(_("that page's rule is in feedhost.toml: change it there"))
    with plugin.state.edit("pages", {}) as pages:
        pages[url] = rule
    if call.room is None:
        return _("Saved the rule. Any room can now subscribe to that page.")
    try:
        name = plugin.subscribe(call.room, url, name)
    except PluginError as error:
        return _("Saved the rule, with no new subscription: {problem}.").format(problem=error)
    return _("Saved the rule, and subscribed as {name}.").format(name=name)


def _forget(url: str) -> str:
    with plugin.state.edit("pages", {}) as pages:
        if not pages.pop(url, None):
            raise PluginError(_("no rule was saved for that address; scrape list shows them"))
        for moved in [each for each, rule in pages.items() if rule.get("moved_from") == url]:
            del pages[moved]
    return _("Forgot the rule. Unsubscribe from the page too, or its feed will fail.")


def _list() -> list[str]:
    return [
        " ".join([url, rule["items"], *(f"{part}: {rule[part]}" for part in PARTS if part in rule)])
        for url, rule in plugin.state.get("pages", {}).items()
        if "items" in rule
    ] or [_("No rule has been saved from chat.")]
