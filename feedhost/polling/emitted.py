"""What a plugin emits. A plugin knows its own items, so the id alone says which one an entry is."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.model import Document
from feedhost.polling.changes import Arrival, Changes, is_edit
from feedhost.polling.parsed_feed import NewEntry, ParsedFeed, prepare
from feedhost.polling.recording import PART_WEIGHT
from feedhost.problems import Problem
from feedhost.store.announcing.queueing import queue_note
from feedhost.store.content import feeds, items, plugin_feeds, sharing
from feedhost.store.content.entry_hashes import digest
from feedhost.store.content.feeds import Feed
from feedhost.store.content.packing import unpack


class Emitted(Struct, frozen=True):
    url: str
    private: bool
    allowed: bool  # others than the operator may follow it
    head: ParsedFeed  # with no entries
    entries: list[NewEntry]
    weight: float

    def work_out(self, conn: Connection) -> tuple[Feed, Changes]:
        feed = plugin_feeds.get(conn, self.url) or Feed(0, self.url, "")
        return replace(feed, private=feed.private or self.private), self._changes(conn, feed)

    def accept(self, conn: Connection, now: float) -> tuple[Feed, Changes]:
        feed = plugin_feeds.ensure(conn, self.url, orphaned_at=now)
        if self.private and not feed.internal:
            feed = plugin_feeds.make_private(conn, feed)
        if feed.internal or not self.allowed:
            _withdraw_from_others(conn, feed, now)
        return feed, self._changes(conn, feed)

    def _changes(self, conn: Connection, feed: Feed) -> Changes:
        guids = [each.hashes.guid for each in self.entries if each.hashes.guid is not None]
        known = plugin_feeds.by_guid(conn, feed.id, guids) if guids else {}
        stored = {i.id: i.entry for i in items.get(conn, [old.item_id for old in known.values()])}
        arrivals, seen_again = [], []
        for entry in self.entries:
            # None is given a story: two events may well have one link, and both are news.
            if not (old := known.get(entry.hashes.guid)):
                arrivals.append(Arrival(entry, is_news=True))
            elif old.item_id in stored and stored[old.item_id] != unpack(entry.body):
                arrivals.append(Arrival(entry, old.item_id, is_edit(old.hashes, entry.hashes)))
            if old and old.hashes != entry.hashes:
                seen_again.append(replace(old, hashes=entry.hashes))
        return Changes(self.head, None, arrivals, seen_again)


def in_parts(url: str, document: Document, private: bool, allowed: bool) -> list[Emitted]:
    """A document as transactions' worth, in its order. Of two entries with one id, the later."""
    latest = {entry.id or at: entry for at, entry in enumerate(document.entries)}.values()
    parsed = prepare(replace(document, entries=tuple(latest)), ())
    head = replace(parsed, entries=[])
    parts, entries, weight = [], list[NewEntry](), 0.0
    for entry, fresh in zip(latest, parsed.entries, strict=True):
        assert isinstance(fresh, NewEntry)
        if weight > PART_WEIGHT:
            parts.append(Emitted(url, private, allowed, head, entries, weight))
            entries, weight = [], 0
        # Exact, where a polled id is forgiven a changed scheme or final slash.
        guid = digest(entry.id.encode()) if entry.id else None
        entries.append(replace(fresh, hashes=replace(fresh.hashes, guid=guid)))
        weight += Arrival(fresh).weight
    return [*parts, Emitted(url, private, allowed, head, entries, weight)]


def _withdraw_from_others(conn: Connection, feed: Feed, now: float) -> None:
    why = Problem("polling.plugin_feed_withdrawn")
    for feed_id in sharing.split_off_untrusted(conn, [feed], now):
        left = feeds.get(conn, [feed_id])[feed_id]
        feeds.save(conn, [(left, replace(left, error=why, failing_since=now))])
        queue_note(conn, feed_id, f"{str(why).capitalize()}.", now)
