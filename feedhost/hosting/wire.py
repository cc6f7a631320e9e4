"""The host's side of each call. What a plugin returns is checked and cleaned as a feed is."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, astuple, replace

from feedhost.chat.network import Message
from feedhost.formats.links import clean_link, public_base
from feedhost.formats.text import one_line, without_controls
from feedhost.hosting.services import FeedInfo
from feedhost.model import Document, Entry, Item
from feedhost.net.urls import redact
from feedhost.sdk import limits

Json = dict[str, Any]

_LAST_TIME = 253402300799  # the end of the year 9999
_LARGEST_NUMBER = 10**15


class _Document(Struct):
    title: str | None
    link: str | None
    items: list[Json]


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
    }


def feed(info: FeedInfo) -> Json:
    return {"name": info.name, "url": redact(info.url), "title": info.title}


def entry(value: Entry) -> Json:
    return asdict(value)


def item(value: Item) -> Json:
    return {**asdict(value.entry), "number": value.id}


def nothing(value: object) -> None:
    """For hooks whose result means nothing."""


def lines(value: object) -> list[str]:
    texts = msgspec.convert(value, list[str])
    if len(texts) > limits.REPLY_LINES:
        texts[limits.REPLY_LINES :] = [f"(and {len(texts) - limits.REPLY_LINES} more lines)"]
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
    new = _clean(_apply(old, edit), old.base or old.link)
    return replace(new, id=old.id)


def document(url: str, value: object) -> Document | None:
    found = msgspec.convert(value, _Document | None)
    if found is None:
        return None
    base, blank = public_base(url), Entry()
    entries = (_clean(_apply(blank, data), base) for data in found.items)
    return Document(
        _text(found.title),
        clean_link(found.link, base),
        tuple(each for each in entries if each != blank),
    )


def _apply(old: Entry, edit: Json) -> Entry:
    row = [
        edit.get(name, was) for name, was in zip(Entry.__struct_fields__, astuple(old), strict=True)
    ]
    return msgspec.convert(msgspec.to_builtins(row), Entry)


def _clean(raw: Entry, base: str | None) -> Entry:
    from feedhost.formats.entry import MADE_TITLE_LENGTH
    from feedhost.formats.html import excerpt

    base = clean_link(raw.base, base) or base
    html = raw.summary or raw.content
    place = raw.place
    if place and (abs(place.latitude) > 90 or abs(place.longitude) > 180):
        place = None
    enclosures = {
        url: replace(
            each,
            url=url,
            type=_text(each.type and each.type.lower()),
            length=_within(each.length, _LARGEST_NUMBER),
            duration=_within(each.duration, _LARGEST_NUMBER),
        )
        for each in raw.enclosures
        if (url := clean_link(each.url, base))
    }
    fields = ((one_line(name), one_line(text)) for name, text in raw.fields)
    return Entry(
        id=_text(raw.id),
        title=_text(raw.title) or _text(html and excerpt(html, MADE_TITLE_LENGTH)),
        link=clean_link(raw.link, base),
        author=_text(raw.author),
        published=_within(raw.published, _LAST_TIME),
        updated=_within(raw.updated, _LAST_TIME),
        summary=raw.summary or None,
        content=raw.content or None,
        base=base if html else None,
        tags=tuple(dict.fromkeys(filter(None, map(one_line, raw.tags)))),
        enclosures=tuple(enclosures.values()),
        thumbnail=clean_link(raw.thumbnail, base),
        place=place and replace(place, name=_text(place.name)),
        license=clean_link(raw.license, base),
        comments=clean_link(raw.comments, base),
        fields=tuple(dict.fromkeys(pair for pair in fields if all(pair))),
    )


def _text(text: str | None) -> str | None:
    return one_line(text or "") or None


def _within(number: int | None, largest: int) -> int | None:
    return number if number and 0 < number <= largest else None
