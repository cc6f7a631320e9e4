"""The host's side of each call. What a plugin returns is checked and cleaned as a feed is."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, astuple, replace

from feedhost.chat.network import Message
from feedhost.formats.links import clean_link, public_base
from feedhost.formats.text import one_line, without_controls
from feedhost.language import current
from feedhost.model import Document, Entry, Item
from feedhost.net.urls import redact
from feedhost.plugin_host.services import FeedInfo
from feedhost.sdk import limits
from feedhost.sdk.web import RESPONSE_HEADERS
from feedhost.wording import counted

Json = dict[str, Any]

_LAST_TIME = 253402300799  # the end of the year 9999


class _Document(Struct):
    title: str | None
    link: str | None
    items: list[Json]


class WebAnswer(Struct, frozen=True):
    body: bytes
    status: Annotated[int, Meta(ge=200, le=599)]
    content_type: str
    headers: dict[str, str]

    def __post_init__(self) -> None:
        if not {name.lower() for name in self.headers} <= set(RESPONSE_HEADERS):
            raise ValueError("it has a header that a route cannot set")


def call(message: Message, text: str) -> Json:
    room = message.room and message.place
    return {
        "text": text,
        "sender": message.nick,
        "room": room,
        "reply_to": message.place,
        "identity": message.identity,
        "rights": message.rights,
        "action": message.action,
        "language": current(),
    }


def feed(info: FeedInfo) -> Json:
    return {"name": info.name, "url": redact(info.url, info.private), "title": info.title}


def entry(value: Entry) -> Json:
    return asdict(value)


def item(value: Item) -> Json:
    return {**asdict(value.entry), "number": value.id}


def nothing(value: object) -> None:
    """For hooks whose result means nothing."""


def lines(value: object) -> list[str]:
    texts = msgspec.convert(value, list[str])
    if len(texts) > limits.REPLY_LINES:
        more = counted(
            "(and {count} more line)", "(and {count} more lines)", len(texts) - limits.REPLY_LINES
        )
        texts[limits.REPLY_LINES :] = [more]
    return [line(text) for text in texts]


def line(text: str) -> str:
    """Unlike `one_line`, this keeps runs of spaces, which a plugin may lay out a table with."""
    return " ".join(without_controls(text).splitlines())


def changed_entries(sent: list[Entry], value: object) -> list[Entry | None]:
    edits = msgspec.convert(value, list[Json | None])
    if len(edits) != len(sent):
        raise msgspec.ValidationError(f"{len(edits)} items came back for {len(sent)}")
    return [
        None if edit is None else changed(old, edit) for old, edit in zip(sent, edits, strict=True)
    ]


def changed(old: Entry, edit: Json) -> Entry:
    if not edit:
        return old
    new = _clean(_apply(old, edit), old.base or old.link) or Entry()
    return replace(new, id=old.id)


def document(url: str, value: object) -> Document | None:
    found = msgspec.convert(value, _Document | None)
    if found is None:
        return None
    base = public_base(url)
    entries = (_clean(_apply(Entry(), data), base) for data in found.items)
    title = one_line(found.title or "") or None
    return Document(title, clean_link(found.link, base), tuple(filter(None, entries)))


def _apply(old: Entry, edit: Json) -> Entry:
    row = [
        edit.get(name, was) for name, was in zip(Entry.__struct_fields__, astuple(old), strict=True)
    ]
    return msgspec.convert(msgspec.to_builtins(row), Entry)


def _clean(raw: Entry, base: str | None) -> Entry | None:
    from feedhost.formats.dates import Day
    from feedhost.formats.entry import make_enclosure, make_entry, make_picture, make_place

    base = clean_link(raw.base, base) or base

    def url(link: str | None) -> str | None:
        return clean_link(link, base)

    def time(seconds: int | None) -> datetime | None:
        kind = Day if raw.date_only else datetime
        return kind.fromtimestamp(seconds, UTC) if seconds and 0 < seconds <= _LAST_TIME else None

    return make_entry(
        id=raw.id,
        title=raw.title,
        link=url(raw.link),
        author=raw.author,
        published=time(raw.published),
        updated=time(raw.updated),
        summary=raw.summary,
        content=raw.content,
        base=base,
        tags=raw.tags,
        enclosures=[make_enclosure(url(each.url), *astuple(each)[1:]) for each in raw.enclosures],
        pictures=[make_picture(url(each.url), each.description) for each in raw.pictures],
        thumbnail=url(raw.thumbnail),
        place=raw.place and make_place(*astuple(raw.place)),
        license=url(raw.license),
        comments=url(raw.comments),
        fields=raw.fields,
    )
