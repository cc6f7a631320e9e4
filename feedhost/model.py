"""The values that every layer shares. Times are Unix seconds, in UTC."""

from msgspec import Struct


class FeedhostError(Exception):
    """An expected failure. Its message is one line that names the cause, and the cure if any."""


class Enclosure(Struct, frozen=True, array_like=True, gc=False):
    url: str
    type: str | None = None
    length: int | None = None  # bytes
    duration: int | None = None  # seconds


class Place(Struct, frozen=True, array_like=True, gc=False):
    latitude: float
    longitude: float
    name: str | None = None


class Entry(Struct, frozen=True, array_like=True, gc=False):
    """One item as its feed gave it.

    URLs are absolute and safe. `summary` and `content` are the publisher's HTML, unsanitised,
    with links relative to `base`. All other text is plain and on one line. Entries are stored
    by field position, so new fields go last.
    """

    id: str | None = None
    title: str | None = None
    link: str | None = None
    author: str | None = None
    published: int | None = None
    updated: int | None = None
    summary: str | None = None
    content: str | None = None
    base: str | None = None
    tags: tuple[str, ...] = ()
    enclosures: tuple[Enclosure, ...] = ()
    thumbnail: str | None = None
    place: Place | None = None
    license: str | None = None
    comments: str | None = None
    fields: tuple[tuple[str, str], ...] = ()  # searchable (name, text) pairs that plugins add

    @property
    def date(self) -> int | None:
        return self.published or self.updated


class Document(Struct, frozen=True):
    """A feed as one fetch found it, with its entries in document order."""

    title: str | None = None
    link: str | None = None
    entries: tuple[Entry, ...] = ()
    ttl: int | None = None  # seconds that the publisher asks us to wait between fetches
    cut_short: bool = False  # it ended early, so more entries may exist
    unfinished: Entry | None = None  # the whole fields of the item it ended in; never stored


class FeedRef(Struct, frozen=True):
    """A feed that a page, an OPML file or a list points to."""

    url: str
    title: str | None = None
    folder: str | None = None  # nested folders are joined with " / "
    site: str | None = None


class Item(Struct, frozen=True):
    """A stored entry."""

    id: int
    feed_id: int
    date: int  # for ordering: the entry's date, but never later than `found`
    found: int
    edited: int | None
    entry: Entry
