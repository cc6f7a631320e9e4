"""h-feed pages as feeds, and the microformats in any item as its tags, licence and fields."""

import re
from html import unescape
from urllib.parse import unquote, urldefrag, urlsplit

from bs4.dammit import UnicodeDammit

from feedhost.sdk import Document, Enclosure, Feed, Item, Page, Plugin, read_date

from .mf2 import Thing, html, names, parse, text, texts, things_in

plugin = Plugin()

TYPES = ("text/html", "application/xhtml+xml")
MARKERS = ("h-entry", "hentry")
MARKED_UP = (
    r"""(?i)\brel\s*=\s*(?:["'][^"'<>]*)?\b(?:tag|license)\b"""
    r"""|\bclass\s*=\s*(?:["'][^"'<>]*)?\b(?:h-(?:card|event|review)|vcard|vevent|hreview)\b"""
)
LARGEST_ITEM = 500_000  # characters of HTML
FIELD_LENGTH = 300
FIELDS = {
    "h-card": ("person", ("name", "nickname", "org", "job-title", "locality")),
    "h-event": ("event", ("name", "start", "end", "location")),
    "h-review": ("review", ("item", "name", "rating", "author")),
}

_PASSWORD = re.compile(r"""<input\b[^<>]*\btype=["']?password""", re.I)
_TITLE = re.compile(r"<title\b[^<>]*>([^<]*)", re.I)


@plugin.source(chosen="pages")
def chosen_page(page: Page) -> Document | None:
    return any_page(page)


@plugin.source(types=TYPES, markers=MARKERS)
def any_page(page: Page) -> Document | None:
    charsets = [page.charset] if page.charset else []
    markup = UnicodeDammit(page.body, charsets, is_html=True).unicode_markup or ""
    top = parse(markup, page.base)["items"]
    things = list(things_in(top, within=("h-feed", "h-card")))
    feed = next((thing for thing in things if "h-feed" in thing["type"]), {})
    card: Thing = next((thing for thing in top if "h-card" in thing["type"]), {})
    author = text(feed, "author") or text(card, "name")
    items = [_item(thing, page.base, author) for thing in things if "h-entry" in thing["type"]]

    # Themes put these classes on every page: on one post, an error or a login form.
    itself = {urldefrag(url).url.rstrip("/") for url in (page.url, page.base)}
    posts = [item for item in items if item.link and item.link.rstrip("/") not in itself]
    dated = [item for item in items if item.published or item.updated]
    if _PASSWORD.search(markup) and not any(item.published or item.updated for item in posts):
        return None
    if not ((feed and posts) or len(posts) > 1 or len(dated) > 1):
        return None
    title = _TITLE.search(markup)
    return Document(items, text(feed, "name") or (title and unescape(title[1])), page.base)


def _item(entry: Thing, base: str, page_author: str | None) -> Item:
    content, name = html(entry, "content"), text(entry, "name")
    # A note repeats its text as its name, and the host makes a shorter title from that.
    is_note = content and name and name.split() == (text(entry, "content") or "").split()
    media = [url for kind in ("audio", "video") for url in texts(entry, kind)]
    return Item(
        id=text(entry, "uid"),
        title=None if is_note else name,
        link=text(entry, "url") or (f"{base}#{entry['id']}" if "id" in entry else None),
        author=names(entry, "author") or page_author,
        published=read_date(text(entry, "published")),
        updated=read_date(text(entry, "updated")),
        summary=html(entry, "summary"),
        content=content,
        base=base,
        tags=texts(entry, "category"),
        enclosures=[Enclosure(url) for url in media],
        thumbnail=text(entry, "featured") or text(entry, "photo"),
    )


@plugin.before_store(MARKED_UP)
def enrich(feed: Feed, items: list[Item]) -> None:
    for item in items:
        markup = (item.content or "") + (item.summary or "")
        if len(markup) > LARGEST_ITEM:
            continue
        found = parse(markup, item.base or item.link)
        known = {tag.lower() for tag in item.tags}
        for url in found["rels"].get("tag", ()):
            tag = _tag(url, found["rel-urls"][url].get("text", ""))
            if tag and tag.lower() not in known:
                known.add(tag.lower())
                item.tags.append(tag)
        item.license = item.license or next(iter(found["rels"].get("license", ())), None)
        for thing in things_in(found["items"]):
            for name, properties in (FIELDS[kind] for kind in thing["type"] if kind in FIELDS):
                values = dict.fromkeys(each for key in properties for each in texts(thing, key))
                field = (name, ", ".join(values)[:FIELD_LENGTH])
                if values and field not in item.fields:
                    item.fields.append(field)


def _tag(url: str, label: str) -> str | None:
    """rel-tag's rule: the last part of the path. Where that cannot be a name, the label."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    last = parts.path.rstrip("/").rpartition("/")[2]
    if parts.query or last.isdigit() or last.endswith((".php", ".html", ".htm", ".aspx")):
        return label.strip().removeprefix("#")
    return unquote(last.replace("+", " "))
