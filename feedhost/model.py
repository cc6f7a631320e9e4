"""The values that every layer shares. Times are Unix seconds, in UTC."""

from msgspec import Struct
from msgspec.structs import force_setattr

MAX_LINE = 4000  # characters in a title, a byline, a tag or another one-line field


def shortened(text: str, length: int = MAX_LINE) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


class Enclosure(Struct, frozen=True, array_like=True, gc=False):
    url: str
    type: str | None = None
    length: int | None = None  # bytes
    duration: int | None = None  # seconds


class Picture(Struct, frozen=True, array_like=True, gc=False):
    url: str
    description: str | None = None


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
    pictures: tuple[Picture, ...] = ()  # those that come beside the text
    date_only: bool = False  # `date` was given with no time, and stands for its day in UTC

    def __post_init__(self) -> None:
        # Stored rows pass here too, and those of format 0001 had no limit.
        if self.title and len(self.title) > MAX_LINE:
            force_setattr(self, "title", shortened(self.title))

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
    hub: str | None = None  # the first WebSub hub that it names
    topic: str | None = None  # its own address, as it gives it

    def __post_init__(self) -> None:
        force_setattr(self, "title", self.title and shortened(self.title))


class FeedRef(Struct, frozen=True):
    """A feed that a page, an OPML file or a list points to."""

    url: str
    title: str | None = None
    folder: str | None = None  # nested folders are joined with " / "
    site: str | None = None
    other_folders: tuple[str, ...] = ()


class Item(Struct, frozen=True):
    """A stored entry."""

    id: int
    feed_id: int
    date: int  # for ordering: the entry's date, but never later than `found`
    found: int
    edited: int | None
    entry: Entry

    @property
    def day(self) -> int | None:
        """The entry's date if it has no time. It is shown as its day in UTC, wherever one is."""
        date = self.entry.date if self.entry.date_only else None
        # In the east a day begins before it does in UTC, so `self.date` may be the day before.
        return date if date and date - self.date <= 86400 else None
