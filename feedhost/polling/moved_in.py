"""Finds the items that a user had in another reader among those that our own polls store."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from feedhost.polling.identity import identify
from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.side_by_side import take_turn
from feedhost.store.moving import moved_feeds, moved_items
from feedhost.store.moving.moved_items import MovedItem

_LISTED = 1  # any fingerprint


class Stored(NamedTuple):
    feed: Feed  # as it was before
    new: Sequence[int]  # item ids
    partial: bool = False  # more follow


def same_items(
    entries: Sequence[EntryHashes], theirs: Sequence[MovedItem], *, later: bool = False
) -> dict[int, int]:
    """The id of their row for the position of each entry that has one.

    `later` says that the entries were met after those rows, and so may be news that looks alike.
    """
    seen = [SeenEntry(row.id, None if later else _LISTED, row.hashes) for row in theirs]
    return {at: old.item_id for at, old in identify(entries, seen, None).known.items()}


def pair(
    ours: Mapping[int, EntryHashes], theirs: Sequence[MovedItem], *, later: bool = False
) -> dict[int, int]:
    """Our item's id for each of their rows that has one. A pair, once made, stays."""
    made = {row.id: row.item_id for row in theirs if row.item_id}
    ids, taken = list(ours), set(made.values())
    found = same_items(list(ours.values()), theirs, later=later)
    new = {row: ids[at] for at, row in found.items() if ids[at] not in taken}
    return {row: item_id for row, item_id in (new | made).items() if item_id in ours}


def forgotten(
    ours: Mapping[int, EntryHashes],
    theirs: Sequence[MovedItem],
    pairs: Mapping[int, int],
    dates: range,
) -> list[int]:
    """Our items of these dates that the other reader lacks: it deletes what was read long ago."""
    paired = set(pairs.values())
    doubtful = {row.hashes.date for row in theirs if row.id not in pairs and not row.state.read}
    return [
        item_id
        for item_id, hashes in ours.items()
        if hashes.date and hashes.date in dates
        if item_id not in paired and hashes.date not in doubtful
    ]


def apply_to_new_items(conn: Connection, stored: Sequence[Stored], now: float) -> None:
    """In the transaction that stores them, so that nobody sees a double or a read item unread."""
    by_feed = {each.feed.id: each for each in stored if each.new}
    for moved in moved_feeds.awaited(conn, by_feed) if by_feed else ():
        take_turn(conn)  # a user's flags belong to no one feed
        feed, new, partial = by_feed[moved.feed_id or 0]
        ours = moved_items.ours(conn, feed.id, new)
        theirs = moved_items.resembling(conn, moved, ours.values())
        pairs = pair(ours, theirs, later=True)
        moved_items.apply(conn, moved, pairs, now)
        if moved.read_before and not feed.primed:
            old = forgotten(ours, theirs, pairs, range(moved.read_before))
            moved_items.mark_read(conn, moved, old, now)
        if not partial and now > (moved.awaited_until or 0):
            moved_feeds.change(conn, moved.id, awaited_until=None)
