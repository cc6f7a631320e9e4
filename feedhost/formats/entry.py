"""The rules that turn what a feed or a plugin says about an item into an Entry."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from itertools import islice
from typing import Any, TypeVar

from feedhost.formats.dates import Day
from feedhost.formats.html import excerpt, label
from feedhost.formats.text import one_line
from feedhost.model import MAX_LINE, Enclosure, Entry, Picture, Place, shortened
from feedhost.problems import FeedhostError, Problem

MADE_TITLE_LENGTH = 100
MAX_ENTRIES = 100_000
MAX_NUMBER_DIGITS = 15

_ADDRESS = r"(?:mailto:)?[^\s@()<>]++@[^\s@()<>]++"
_ONLY_ADDRESS = re.compile(_ADDRESS)
_ADDRESS_THEN_NAME = re.compile(rf"{_ADDRESS} ?\((.+)\)")
_NAME_THEN_ADDRESS = re.compile(rf"([^<(]++)[<(]{_ADDRESS}[>)]")
_BLANK = Entry()

File = TypeVar("File", Enclosure, Picture)


class NotAFeed(FeedhostError):
    """Raised with the reason alone, which becomes the cause of `formats.not_a_feed`."""

    def __init__(self, code: str | Problem, /, **facts: Any) -> None:
        super().__init__("formats.not_a_feed", cause=FeedhostError(code, **facts))


def make_entry(
    *,
    id: str | None,
    title: str | None,
    link: str | None,
    author: str | None,
    published: datetime | None,
    updated: datetime | None,
    summary: str | None,
    content: str | None,
    base: str | None,
    tags: Iterable[str],
    enclosures: Iterable[Enclosure | None],
    pictures: Iterable[Picture | None] = (),
    thumbnail: str | None = None,
    place: Place | None = None,
    license: str | None = None,
    comments: str | None = None,
    fields: Iterable[tuple[str, str]] = (),
) -> Entry | None:
    """The entry, or None for an item that says nothing. Links come in through `clean_link`."""
    entry = Entry(
        (id and one_line(id)) or None,
        _line(title) or _made_title(summary) or _made_title(content),
        link,
        _line(author),
        _unix_time(published),
        _unix_time(updated),
        summary or None,
        content or None,
        base if summary or content else None,
        tuple(dict.fromkeys(filter(None, map(_line, tags)))),
        _distinct(enclosures) if enclosures else (),
        thumbnail,
        place,
        license,
        comments,
        _pairs(fields) if fields else (),
        _distinct(pictures) if pictures else (),
        isinstance(published or updated, Day),
    )
    return entry if entry != _BLANK else None


def whole_entries(entries: Iterable[Entry | None]) -> tuple[Entry, ...]:
    read = list(islice(entries, MAX_ENTRIES + 1))
    if len(read) > MAX_ENTRIES:
        raise NotAFeed("formats.too_many_items", limit=MAX_ENTRIES)
    return tuple(filter(None, read))


def make_enclosure(
    url: str | None, kind: str | None, length: int | None, duration: int | None
) -> Enclosure | None:
    if not url:
        return None
    return Enclosure(url, _line(kind and kind.lower()), _amount(length), _amount(duration))


def make_picture(url: str | None, description: str | None) -> Picture | None:
    return Picture(url, _line(description)) if url else None


def make_place(latitude: float, longitude: float, name: str | None) -> Place | None:
    on_earth = abs(latitude) <= 90 and abs(longitude) <= 180
    return Place(latitude, longitude, _line(name)) if on_earth else None


def byline(authors: Iterable[str]) -> str | None:
    """Everyone's name, once. An e-mail address stays only where nobody has a name."""
    names = [name for author in authors if (name := _name(author[:MAX_LINE]))]
    if len(names) > 1:
        names = list({name.casefold(): name for name in names}.values())
        names = [name for name in names if not _ONLY_ADDRESS.fullmatch(name)] or names
    return ", ".join(names) or None


def number(text: str | None) -> int | None:
    """A positive whole number, less any fraction."""
    digits = (text or "").strip().partition(".")[0]
    return (
        (int(digits) or None) if digits.isdecimal() and len(digits) <= MAX_NUMBER_DIGITS else None
    )


def seconds(duration: str | None) -> int | None:
    """From 3725, 62:05 or 1:02:05."""
    total = 0
    for part in (duration or "").split(":", 2):
        total = total * 60 + (number(part) or 0)
    return total or None


def _line(text: str | None) -> str | None:
    line = text and one_line(text)
    return (line if len(line) <= MAX_LINE else shortened(line)) if line else None


def _pairs(fields: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    pairs = ((one_line(name), one_line(text)) for name, text in fields)
    return tuple(dict.fromkeys(filter(all, pairs)))


def _amount(value: int | None) -> int | None:
    return value if value and 0 < value < 10**MAX_NUMBER_DIGITS else None


def _unix_time(moment: datetime | None) -> int | None:
    return (int(moment.timestamp()) or None) if moment else None


def _distinct(files: Iterable[File | None]) -> tuple[File, ...]:
    first: dict[str, File] = {}
    for each in files:
        if each:
            first.setdefault(each.url, each)
    return tuple(first.values())


def _made_title(html: str | None) -> str | None:
    return (html and excerpt(html, MADE_TITLE_LENGTH)) or None


@lru_cache(maxsize=256)  # a feed has few authors
def _name(author: str) -> str:
    author = label(author)
    if "@" in author and (
        found := _ADDRESS_THEN_NAME.fullmatch(author) or _NAME_THEN_ADDRESS.fullmatch(author)
    ):
        author = found[1].strip(' "')
    return author
