"""Reads what a server of the Google Reader API answers. Pure."""

import re
from base64 import urlsafe_b64decode
from datetime import UTC, datetime
from typing import Annotated, TypeVar

import msgspec
from msgspec import Struct

from feedhost.formats.entry import byline, make_enclosure, make_entry, number
from feedhost.formats.html import label
from feedhost.formats.links import clean_link
from feedhost.formats.opml import MAX_FOLDER_LENGTH
from feedhost.formats.text import one_line
from feedhost.model import Entry, FeedRef, shortened
from feedhost.problems import FeedhostError

T = TypeVar("T")

ITEM_PREFIX = "tag:google.com,2005:reader/item/"
_LONGEST_ID = 200
_LAST_DATE = 253402214400  # in the year 9999
_READ = re.compile(r"user/[^/]+/state/com\.google/read")
_DECIMAL_ID = re.compile(r"-?[0-9]{1,20}")
# Miniflux points pictures and media at itself, where they end with the account.
_PROXIED = re.compile(r"https?://[^\s\"'<>]{1,300}?/proxy/[\w-]{43}=/([\w-]+=*)", re.ASCII)
_PLAIN_ADDRESS = re.compile(r"https?://[^\s\"'<>\x00-\x1f]+")
# FreshRSS sends these signs in their wide forms, which in East Asian text may be the author's own.
_NARROW = {ord(sign) + 0xFEE0: sign for sign in '&<>"^?\\/,;'}
_EAST_ASIAN = re.compile("[\u3000-\u9fff\uac00-\ud7af]")


class RemoteFeed(Struct, frozen=True):
    stream: str
    ref: FeedRef


class RemoteItem(Struct, frozen=True):
    id: str  # in the long form
    entry: Entry
    read: bool
    origin: RemoteFeed  # it has no address


class _Category(Struct):
    id: str = ""
    label: str | None = None


class _Subscription(Struct, rename="camel"):
    id: str
    title: str | None = None
    url: str | None = None
    html_url: str | None = None
    categories: list[_Category] | None = None


class _Subscriptions(Struct):
    subscriptions: list[_Subscription] | None


class _Ref(Struct):
    id: Annotated[str, msgspec.Meta(max_length=_LONGEST_ID)] | int


class _Refs(Struct, rename="camel"):
    item_refs: list[_Ref] | None = None
    continuation: str | int | None = None


class _Link(Struct):
    href: str | None = None
    url: str | None = None  # Miniflux's name for it, in an enclosure
    type: str | None = None
    length: str | int | None = None


class _Text(Struct):
    content: str | None = None


class _Origin(Struct, rename="camel", frozen=True):
    stream_id: str = ""
    title: str | None = None
    html_url: str | None = None


class _Item(Struct):
    id: str
    title: str | None = None
    author: str | None = None
    published: float | None = None
    categories: list[str] | None = None
    canonical: list[_Link] | None = None
    alternate: list[_Link] | None = None
    enclosure: list[_Link] | None = None
    content: _Text | None = None
    summary: _Text | None = None
    origin: _Origin = _Origin()


class _Items(Struct):
    items: list[_Item] | None


def read_feeds(body: bytes, widened: bool) -> list[RemoteFeed]:
    """`widened` says that the server is FreshRSS."""
    found = []
    for each in _decoded(body, _Subscriptions).subscriptions or ():
        names = (one_line(c.label or c.id.partition("/label/")[2]) for c in each.categories or ())
        folders = list(dict.fromkeys(shortened(name, MAX_FOLDER_LENGTH) for name in names if name))
        url = (each.url or each.id.removeprefix("feed/")).strip()
        title, site = _line(each.title, widened), clean_link(each.html_url, None)
        ref = FeedRef(url, title, next(iter(folders), None), site, tuple(folders[1:]))
        found.append(RemoteFeed(each.id, ref))
    return found


def read_ids(body: bytes) -> tuple[list[str], str]:
    """Long ids, and where the list goes on, if it does."""
    page = _decoded(body, _Refs)
    return [_long_id(str(ref.id)) for ref in page.item_refs or ()], str(page.continuation or "")


def read_items(body: bytes, widened: bool) -> list[RemoteItem]:
    found = []
    for item in _decoded(body, _Items).items or ():
        site = clean_link(item.origin.html_url, None)
        if entry := _entry(item, site, widened):
            origin = FeedRef("", _line(item.origin.title, widened), site=site)
            read = any(map(_READ.fullmatch, item.categories or ()))
            feed = RemoteFeed(item.origin.stream_id, origin)
            found.append(RemoteItem(_long_id(item.id), entry, read, feed))
    return found


def _entry(item: _Item, site: str | None, widened: bool) -> Entry | None:
    links = (
        clean_link(each.href, site) for each in (item.alternate or []) + (item.canonical or [])
    )
    link = next(filter(None, links), None)
    html = next(
        (text.content for text in (item.content, item.summary) if text and text.content), ""
    )
    date = item.published if 0 < (item.published or 0) < _LAST_DATE else None
    return make_entry(
        id=None,
        title=_line(item.title, widened),
        link=link,
        author=byline([_line(item.author, widened) or ""]),
        published=datetime.fromtimestamp(date, UTC) if date else None,
        updated=None,
        summary=None,
        content=_unproxied(html.replace("\0", "")),
        base=link or site,
        tags=(each for each in item.categories or () if not each.startswith("user/")),
        enclosures=[
            make_enclosure(
                clean_link(_unproxied(each.href or each.url or ""), link),
                each.type,
                number(str(each.length)),
                None,
            )
            for each in item.enclosure or ()
        ],
    )


def _long_id(text: str) -> str:
    if _DECIMAL_ID.fullmatch(text):
        return f"{ITEM_PREFIX}{int(text) % 2**64:016x}"
    return ITEM_PREFIX + text.removeprefix(ITEM_PREFIX).zfill(16)


def _line(text: str | None, widened: bool) -> str | None:
    line = label(text or "")
    if widened and not _EAST_ASIAN.search(line):
        line = line.translate(_NARROW)
    return shortened(line) or None


def _unproxied(text: str) -> str:
    def original(found: re.Match[str]) -> str:
        try:
            address = urlsafe_b64decode(found[1]).decode()
        except ValueError:
            return found[0]
        return address if _PLAIN_ADDRESS.fullmatch(address) else found[0]

    return _PROXIED.sub(original, text) if "/proxy/" in text else text


def _decoded(body: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(body.decode("utf-8-sig", "replace"), type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise FeedhostError("moving.bad_answer", reason=error) from None
