"""JSON Feed 1.0 and 1.1. A value of the wrong type counts as absent."""

from typing import Any

from feedhost.formats.dates import read_date
from feedhost.formats.entry import (
    byline,
    make_enclosure,
    make_entry,
    make_picture,
    number,
    seconds,
    whole_entries,
)
from feedhost.formats.html import as_text, decode_references, text_to_html
from feedhost.formats.links import clean_link, public_base
from feedhost.formats.text import one_line
from feedhost.model import Document, Entry

Json = dict[str, Any]

_WEBSUB = ("websub", "pubsubhubbub")


def is_json_feed(value: object) -> bool:
    return isinstance(value, dict) and (
        "jsonfeed.org" in str(value.get("version"))
        or ("title" in value and any("id" in item for item in _objects(value.get("items"))))
    )


def read_json(feed: Json, base: str | None) -> Document:
    home = _text(feed.get("home_page_url"))
    site = clean_link(home, base)
    base = public_base(clean_link(home, None)) or base
    author, text_base = _author(feed), site or base
    entries = (_entry(item, base, author, text_base) for item in _objects(feed.get("items")))
    hubs = (hub for hub in _objects(feed.get("hubs")) if _text(hub.get("type")).lower() in _WEBSUB)
    return Document(
        _title(feed) or None,
        site,
        whole_entries(entries),
        hub=clean_link(_text(next(hubs, {}).get("url")), base),
        topic=clean_link(_text(feed.get("feed_url")), base),
    )


def _entry(item: Json, base: str | None, author: str | None, site: str | None) -> Entry | None:
    def text(key: str, of: Json = item) -> str:
        return _text(of.get(key))

    def url(key: str, of: Json = item) -> str | None:
        return clean_link(text(key, of), base)

    link = url("url") or url("external_url") or (url("id") if "://" in text("id") else None)
    tags, files = item.get("tags"), _objects(item.get("attachments"))
    return make_entry(
        id=text("id"),
        title=_title(item),
        link=link,
        author=_author(item) or author,
        published=read_date(text("date_published")),
        updated=read_date(text("date_modified")),
        summary=text_to_html(text("summary")),
        content=text("content_html").strip() or text_to_html(text("content_text")),
        base=link or site,
        tags=map(as_text, map(_text, tags) if isinstance(tags, list) else _text(tags).split(",")),
        enclosures=[
            make_enclosure(
                url("url", file),
                text("mime_type", file),
                number(text("size_in_bytes", file)),
                seconds(text("duration_in_seconds", file)),
            )
            for file in files
        ],
        pictures=[
            make_picture(url("url", file), text("title", file))
            for file in files
            if text("title", file) and text("mime_type", file).startswith("image")
        ],
        thumbnail=url("image") or url("banner_image"),
    )


def _title(owner: Json) -> str:
    """Plain text by the specification, but WordPress leaves its character references in."""
    return one_line(decode_references(_text(owner.get("title"))))


def _author(owner: Json) -> str | None:
    people = owner.get("authors") or owner.get("author")
    return byline(
        _text(each.get("name") if isinstance(each, dict) else each)
        for each in (people if isinstance(people, list) else [people])
    )


def _objects(value: object) -> list[Json]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def _text(value: object) -> str:
    """Numbers arrive as strings. Unlike XML, JSON can spell NUL and lone surrogates."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="ignore").decode().replace("\0", "")
