"""The values that pass between a plugin and its host."""

import json
import time
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple


class PluginError(Exception):
    """An expected failure, whose message is shown as it is to whoever asked.

    A hook that is tried again may give `retry_after`, in seconds, when a service asks it to wait.
    """

    def __init__(self, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Rights(IntEnum):
    ANYONE = 0
    OPERATOR = 1  # of the room
    OWNER = 2


@dataclass(frozen=True)
class Call:
    """A command, or a message that a listener heard."""

    text: str  # what follows the command's name, or the whole message
    sender: str  # a nick, which anyone may take
    room: str | None  # "libera/#news", or None in a private chat
    reply_to: str  # for `Plugin.say`: the room, or the sender in private
    identity: str | None = None  # verified by the server: "account:alice" or a JID
    rights: Rights = Rights.ANYONE
    action: bool = False  # said with /me
    language: str = "en"  # of the room or the private chat, which `gettext` follows


class Enclosure(NamedTuple):
    url: str
    type: str | None = None
    length: int | None = None  # bytes
    duration: int | None = None  # seconds


class Picture(NamedTuple):
    url: str
    description: str | None = None


class Place(NamedTuple):
    latitude: float
    longitude: float
    name: str | None = None


@dataclass(kw_only=True)
class Item:
    """One item of a feed. `summary` and `content` are unsanitised HTML; other text is plain."""

    id: str | None = None  # the publisher's; only a source or `emit` can set it
    title: str | None = None
    link: str | None = None
    author: str | None = None
    published: datetime | None = None  # UTC if it has no zone
    updated: datetime | None = None
    summary: str | None = None
    content: str | None = None
    base: str | None = None  # what links in the HTML are relative to
    tags: list[str] = field(default_factory=list)
    enclosures: list[Enclosure] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)  # shown beside the text
    thumbnail: str | None = None
    place: Place | None = None
    license: str | None = None
    comments: str | None = None
    fields: list[tuple[str, str]] = field(default_factory=list)  # searchable (name, text) pairs
    number: int | None = None  # feedhost's own id, once the item is stored
    dropped: bool = field(default=False, init=False, repr=False)
    _received: dict[str, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    def drop(self) -> None:
        """In a `before_store` hook: neither store nor announce this item."""
        self.dropped = True


@dataclass(frozen=True)
class Feed:
    name: str
    url: str  # with passwords and tokens hidden
    title: str | None = None


@dataclass(frozen=True)
class Address:
    """A feed's address, before anything is fetched."""

    url: str
    trusted: bool = False  # the operator named it, and not someone in chat or on the web
    last_read: datetime | None = None  # None the first time
    headers: dict[str, str] = field(default_factory=dict)  # from `add --header`; lower-case names


@dataclass
class Document:
    """What a source made of a page."""

    items: list[Item]
    title: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Delivery:
    name: str  # "ops", for the room "notify/ops"
    feed: Feed
    item: Item
    text: str  # the line that a chat room would have seen


def _charset(content_type: str) -> str | None:
    from email.message import Message

    header = Message()
    header["content-type"] = content_type
    return header.get_content_charset()


def _decode(body: bytes, charset: str | None) -> str:
    try:
        return body.decode(charset or "utf-8", "replace").removeprefix("\ufeff")
    except LookupError:
        raise PluginError(f"the page has an unknown character set: {charset}") from None


@dataclass(frozen=True)
class Page:
    """A fetched document that is no feed."""

    url: str  # as it was asked for
    base: str  # after redirects
    content_type: str
    body: bytes

    @property
    def charset(self) -> str | None:
        return _charset(self.content_type)

    @property
    def text(self) -> str:
        """By the Content-Type's charset, else as UTF-8. Give an HTML parser `body` instead."""
        return _decode(self.body, self.charset)


@dataclass(frozen=True)
class Response:
    url: str  # after redirects
    status: int
    headers: dict[str, str]  # names in lower case
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def charset(self) -> str | None:
        return _charset(self.headers.get("content-type", ""))

    @property
    def text(self) -> str:
        return _decode(self.body, self.charset)

    @property
    def retry_after(self) -> float | None:
        """The seconds that a Retry-After header asks for."""
        from email.utils import parsedate_to_datetime

        value = self.headers.get("retry-after", "").strip()
        try:
            if value.isdecimal():
                return float(value[:12])
            return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
        except (ValueError, OverflowError):
            return None

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            raise PluginError(f"the server's answer (HTTP {self.status}) is not JSON") from None
