"""Works out what a parsed feed changes in the store. Pure."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from feedhost.model import Entry
from feedhost.polling.identity import identify
from feedhost.polling.parsed_feed import NewEntry, ParsedFeed
from feedhost.store.announcing.stories import Story
from feedhost.store.content.entry_hashes import NEW_ADDRESS, REREAD, EntryHashes, SeenEntry
from feedhost.store.content.feeds import Feed
from feedhost.store.content.packing import pack, unpack, words_of
from feedhost.store.schema.feeds import PUSHED

BYTES_AN_ITEM = 2500  # of words, which take as long to index as an item takes to store
MOST_AWAITED = 200  # pushed entries that count as listed, though no poll has seen them yet
EDIT_WEIGHT = 6  # its old words have to be found and removed


class Arrival(Struct, frozen=True, gc=False):
    """An entry that is new, or a new version of a stored item."""

    fresh: NewEntry
    item_id: int | None = None
    is_news: bool = False  # for a stored item: its title or text changed
    story: Story | None = None
    revised: bool = False  # by a plugin
    dropped: str | None = None  # by this plugin
    completes: bool = False  # the first polled version of a pushed item, with other text

    @property
    def needs_hooks(self) -> bool:
        return self.item_id is None or self.is_news or self.completes

    def through_hooks(self, before: Entry, after: Entry) -> "Arrival":
        if after == before:
            return self
        fresh = replace(self.fresh, body=pack(after), words=words_of(after))
        return replace(self, fresh=fresh, revised=True)

    @property
    def entry(self) -> Entry:
        return unpack(self.fresh.body)

    @property
    def weight(self) -> float:
        """The time that it takes to store, in small items."""
        weight = 1 + len(self.fresh.words.body) / BYTES_AN_ITEM
        return weight if self.item_id is None else weight * EDIT_WEIGHT


class Changes(Struct, frozen=True):
    parsed: ParsedFeed
    oldest: int | None
    arrivals: list[Arrival]  # the new ones oldest first
    seen_again: list[SeenEntry]


def is_edit(old: EntryHashes, new: EntryHashes) -> bool:
    return (old.title, old.text) != (new.title, new.text)


def work_out(feed: Feed, parsed: ParsedFeed, seen: Sequence[SeenEntry]) -> Changes:
    """`seen` is what the feed listed last, and whatever older may be one of the fresh entries."""
    fresh = {at: entry for at, entry in enumerate(parsed.entries) if isinstance(entry, NewEntry)}
    listed = {old.listed: old.hashes for old in seen}
    hashes = [
        each.hashes if isinstance(each, NewEntry) else listed[each] for each in parsed.entries
    ]
    reread, new_address = feed.digest == REREAD, feed.digest == NEW_ADDRESS
    found = identify(hashes, seen, feed.oldest, reread, new_address)
    if reread and not seen:  # the earlier release found no items in it, perhaps wrongly
        old_ones = {at for at in found.unseen if (hashes[at].date or 0) < (feed.read_at or 0)}
        found = replace(found, backlog=old_ones)

    links = Counter(each.link for each in hashes)

    def story(entry: NewEntry) -> Story | None:
        link = entry.hashes.link
        return Story(link, entry.page) if feed.primed and link and links[link] == 1 else None

    arrivals = [
        Arrival(fresh[at], is_news=feed.primed and at not in found.backlog, story=story(fresh[at]))
        for at in found.unseen
        if at in fresh
    ]
    seen_again = []
    for at, old in found.known.items():
        if (entry := fresh.get(at)) and entry.fingerprint != old.listed:
            seen_again.append(SeenEntry(old.item_id, entry.fingerprint, entry.hashes))
            edited = is_edit(old.hashes, entry.hashes)
            completes = edited and old.listed == PUSHED and entry.hashes.title == old.hashes.title
            is_news = edited and not (reread or new_address or completes)
            arrivals.append(Arrival(entry, old.item_id, is_news, completes=completes))
    if parsed.entries and not parsed.cut_short:
        staying = {old.item_id for old in found.known.values()}
        # A cache may serve the feed without them for a while yet.
        staying.update(sorted(old.item_id for old in seen if old.listed == PUSHED)[-MOST_AWAITED:])
        seen_again += [
            replace(old, listed=None)
            for old in seen
            if old.listed is not None and old.item_id not in staying
        ]
    return Changes(parsed, found.oldest, arrivals, seen_again)
