"""Items that no mending of tags brings into a feed's tree, read by feedparser.

What it finds is written as elements, so that one set of rules makes every entry.
"""

from io import BytesIO
from typing import Any
from xml.sax.saxutils import quoteattr, unescape

import feedparser
from lxml import etree

from feedhost.formats.text import for_xml
from feedhost.formats.xmlnames import local_name
from feedhost.formats.xmltree import Element, tag_of

_ATOM = "http://www.w3.org/2005/Atom"
_MEDIA = "{http://search.yahoo.com/mrss/}"
_ITUNES = "{http://www.itunes.com/dtds/podcast-1.0.dtd}"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# feedparser's names for the fields that are only text, and the elements that they came from.
_TEXTS = {
    "id": "guid",
    "published": "pubDate",
    "updated": "updated",
    "created": "created",
    "comments": "comments",
    "itunes_duration": f"{_ITUNES}duration",
}
_ATTRIBUTES = ("href", "url", "rel", "type", "length", "title", "medium", "width", "duration")


def loose_items(root: Element, items: str) -> list[Element] | None:
    """From markup that belongs in this root. None if even feedparser cannot read it."""
    is_atom = local_name(tag_of(root)) == "feed"
    prefixes = " ".join(
        f"xmlns:{name}={quoteattr(uri)}" for name, uri in root.nsmap.items() if name
    )
    # With no end tag it is never well-formed, so feedparser always reads it in the same way.
    text = f'<feed xmlns="{_ATOM}" {prefixes}>' if is_atom else f"<rss {prefixes}><channel>"
    try:
        # Given anything but a file, feedparser would open what looks like a path or a URL.
        found = feedparser.parse(
            BytesIO((text + items).encode()), sanitize_html=False, resolve_relative_uris=False
        )
        return [_item(entry, is_atom) for entry in found.entries]
    except Exception:  # it has no error of its own, and an element's name can displace any value
        return None


def _item(found: Any, is_atom: bool) -> Element:
    item = etree.Element("item")

    def add(tag: str, text: str | None = None, source: Any = ()) -> Element:
        values = {name: for_xml(source[name]) for name in _ATTRIBUTES if name in source}
        element = etree.SubElement(item, tag, values)
        element.text = text and for_xml(text)
        return element

    def add_text(tag: str, detail: Any) -> None:
        element = add(tag, detail["value"])
        if is_atom:
            element.set("type", "html" if "html" in detail["type"] else "text")
        if detail["base"]:
            element.set(_XML_BASE, for_xml(detail["base"]))

    fields = dict(found)  # without the aliases, which answer `updated` with `published`
    for name, tag in _TEXTS.items():
        if name in fields:
            add(tag, unescape(fields[name]))  # in a broken document it leaves these escaped
    if "title_detail" in fields:
        add_text("title", fields["title_detail"])
    if "summary_detail" in fields:
        add_text("description", fields["summary_detail"])
    for content in fields.get("content", ()):
        if is_atom or "html" in content["type"]:  # it also files a second summary here
            add_text("body", content)
    for link in fields.get("links", ()):
        add("link", None, link)
    for author in fields.get("authors", ()):
        add("author", author.get("name") or author.get("email"))
    for category in fields.get("tags", ()):
        add("category", unescape(category["term"] or ""))
    for name in ("content", "thumbnail"):
        for media in fields.get(f"media_{name}", ()):
            add(_MEDIA + name, None, media)
    return item
