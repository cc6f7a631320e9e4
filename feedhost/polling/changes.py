"""Works out what a reading changes in the store, without writing anything."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.model import Entry
from feedhost.polling.identity import identify
from feedhost.polling.reading import Fresh, Reading
from feedhost.store import sightings
from feedhost.store.feeds import Feed
from feedhost.store.marks import Sighting
from feedhost.store.packing import pack, unpack, words_of


class Arrival(Struct, frozen=True, gc=False):
    """An entry that is new, or a new version of a stored item."""

    fresh: Fresh
    item_id: int | None = None
    is_news: bool = False  # for a stored item: its title or text changed
    story: int | None = None
    revised: bool = False  # by a plugin
    dropped: bool = False

    def through_hooks(self, before: Entry, after: Entry | None) -> "Arrival":
        if after is None:
            return replace(self, dropped=True)
        if after == before:
            return self
        fresh = replace(self.fresh, body=pack(after), words=words_of(after))
        return replace(self, fresh=fresh, revised=True)

    @property
    def entry(self) -> Entry:
        return unpack(self.fresh.body)


class Changes(Struct, frozen=True):
    reading: Reading
    oldest: int | None
    arrivals: list[Arrival]  # the new ones oldest first
    resighted: list[Sighting]


def work_out(conn: Connection, feed: Feed, reading: Reading) -> Changes:
    fresh = {at: entry for at, entry in enumerate(reading.entries) if isinstance(entry, Fresh)}
    seen = []
    if feed.read_at is not None:
        seen = sightings.related(conn, feed.id, [entry.marks for entry in fresh.values()])
    listed = {old.listed: old.marks for old in seen}
    marks = [each.marks if isinstance(each, Fresh) else listed[each] for each in reading.entries]
    found = identify(marks, seen, feed.oldest)

    links = Counter(each.link for each in marks)
    arrivals = [
        Arrival(
            fresh[at],
            is_news=feed.primed and at not in found.backlog,
            story=marks[at].link if links[marks[at].link] == 1 else None,
        )
        for at in found.unseen
        if at in fresh
    ]
    resighted = []
    for at, old in found.known.items():
        if (entry := fresh.get(at)) and entry.fingerprint != old.listed:
            resighted.append(Sighting(old.item_id, entry.fingerprint, entry.marks))
            edited = (entry.marks.title, entry.marks.text) != (old.marks.title, old.marks.text)
            arrivals.append(Arrival(entry, old.item_id, is_news=edited))
    if reading.entries and not reading.cut_short:
        staying = {old.item_id for old in found.known.values()}
        resighted += [
            replace(old, listed=None)
            for old in seen
            if old.listed is not None and old.item_id not in staying
        ]
    return Changes(reading, found.oldest, arrivals, resighted)
