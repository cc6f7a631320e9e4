"""The rules that turn what any feed format says about an item into an Entry."""

import re
from collections.abc import Iterable
from itertools import islice

from feedhost.formats.dates import parse_date
from feedhost.formats.html import excerpt, label
from feedhost.formats.text import one_line
from feedhost.model import Enclosure, Entry, FeedhostError, Place

MADE_TITLE_LENGTH = 100
MAX_ENTRIES = 100_000
MAX_AUTHOR_LENGTH = 1000
MAX_NUMBER_DIGITS = 15

_ADDRESS = r"(?:mailto:)?[^\s@()<>]++@[^\s@()<>]++"
_ADDRESS_THEN_NAME = re.compile(rf"{_ADDRESS} ?\((.+)\)")
_NAME_THEN_ADDRESS = re.compile(rf"([^<(]++)[<(]{_ADDRESS}[>)]")
_BLANK = Entry()


class NotAFeed(FeedhostError):
    """Raised with the cause alone, as in "it is a web page"."""

    def __str__(self) -> str:
        return f"not a feed: {self.args[0]}"


def make_entry(
    *,
    id: str | None,
    title: str | None,
    link: str | None,
    author: str | None,
    published: str | None,
    updated: str | None,
    summary: str | None,
    content: str | None,
    base: str | None,
    tags: Iterable[str],
    enclosures: Iterable[Enclosure | None],
    thumbnail: str | None = None,
    place: Place | None = None,
    license: str | None = None,
    comments: str | None = None,
) -> Entry | None:
    """The entry, or None for an item that says nothing. Links and the title come in clean."""
    files: dict[str, Enclosure] = {}
    for each in enclosures:
        if each:
            files.setdefault(each.url, each)
    first = parse_date(published)
    entry = Entry(
        (id and one_line(id)) or None,
        title or _made_title(summary) or _made_title(content),
        link,
        _name(author) if author else None,
        first,
        first if updated == published else parse_date(updated),
        summary or None,
        content or None,
        base if summary or content else None,
        tuple(dict.fromkeys(filter(None, map(label, tags)))),
        tuple(files.values()),
        thumbnail,
        place,
        license,
        comments,
    )
    return entry if entry != _BLANK else None


def whole_entries(entries: Iterable[Entry | None]) -> tuple[Entry, ...]:
    read = list(islice(entries, MAX_ENTRIES + 1))
    if len(read) > MAX_ENTRIES:
        raise NotAFeed(f"it has more than {MAX_ENTRIES:,} items")
    return tuple(filter(None, read))


def make_enclosure(
    url: str | None, kind: str | None, length: str | None, duration: str | None
) -> Enclosure | None:
    if not url:
        return None
    return Enclosure(url, one_line(kind or "").lower() or None, number(length), seconds(duration))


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


def _made_title(html: str | None) -> str | None:
    return (html and excerpt(html, MADE_TITLE_LENGTH)) or None


def _name(author: str) -> str | None:
    author = label(author[:MAX_AUTHOR_LENGTH])
    if "@" in author and (
        found := _ADDRESS_THEN_NAME.fullmatch(author) or _NAME_THEN_ADDRESS.fullmatch(author)
    ):
        author = found[1].strip(' "')
    return author or None
