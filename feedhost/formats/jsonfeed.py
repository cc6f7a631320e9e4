"""JSON Feed 1.0 and 1.1. A value of the wrong type counts as absent."""

from typing import Any

from feedhost.formats.entry import make_enclosure, make_entry, whole_entries
from feedhost.formats.html import label, text_to_html
from feedhost.formats.links import clean_link
from feedhost.model import Document, Entry

Json = dict[str, Any]


def is_json_feed(value: object) -> bool:
    return isinstance(value, dict) and (
        "jsonfeed.org" in str(value.get("version"))
        or ("title" in value and any("id" in item for item in _objects(value.get("items"))))
    )


def read_json(feed: Json, base: str | None) -> Document:
    site = clean_link(_text(feed.get("home_page_url")), base)
    base = base or site
    author, text_base = _author(feed), site or base
    entries = (_entry(item, base, author, text_base) for item in _objects(feed.get("items")))
    return Document(label(_text(feed.get("title"))) or None, site, whole_entries(entries))


def _entry(item: Json, base: str | None, author: str | None, site: str | None) -> Entry | None:
    def text(key: str, of: Json = item) -> str:
        return _text(of.get(key))

    def url(key: str, of: Json = item) -> str | None:
        return clean_link(text(key, of), base)

    link = url("url") or url("external_url") or (url("id") if "://" in text("id") else None)
    tags = item.get("tags")
    return make_entry(
        id=text("id"),
        title=label(text("title")),
        link=link,
        author=_author(item) or author,
        published=text("date_published"),
        updated=text("date_modified"),
        summary=text_to_html(text("summary")),
        content=text("content_html").strip() or text_to_html(text("content_text")),
        base=link or site,
        tags=map(_text, tags) if isinstance(tags, list) else _text(tags).split(","),
        enclosures=[
            make_enclosure(
                url("url", file),
                text("mime_type", file),
                text("size_in_bytes", file),
                text("duration_in_seconds", file),
            )
            for file in _objects(item.get("attachments"))
        ],
        thumbnail=url("image") or url("banner_image"),
    )


def _author(owner: Json) -> str | None:
    people = _objects(owner.get("authors")) or _objects(owner.get("author"))
    return _text(people[0].get("name") if people else owner.get("author")) or None


def _objects(value: object) -> list[Json]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def _text(value: object) -> str:
    """Numbers arrive as strings. Unlike XML, JSON can spell NUL and lone surrogates."""
    if not isinstance(value, str):
        return ""
    return value.encode(errors="ignore").decode().replace("\0", "")
