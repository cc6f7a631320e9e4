"""Brings over what was read and starred in one feed. Every step is safe to repeat."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.moving_in.answers import RemoteItem
from feedhost.actions.moving_in.remote import Remote
from feedhost.config.duration import DAY
from feedhost.model import FeedRef
from feedhost.polling import moved_in
from feedhost.store.content.entry_hashes import EntryHashes, address_hash, hashes_of
from feedhost.store.content.packing import pack, words_of
from feedhost.store.engine.rows import chunks
from feedhost.store.moving import moved_feeds, moved_items
from feedhost.store.moving.moved_feeds import MovedFeed
from feedhost.store.moving.moved_items import Applied, Copy, MovedItem, State
from feedhost.threads import in_thread

ROWS_AT_ONCE = 250
BYTES_AT_ONCE = 500_000  # compressed
AWAITED_SECONDS = DAY  # a cache may serve us an older feed than the other reader had
KEPT_SECONDS = 60 * DAY  # Miniflux keeps what was read for so long, and FreshRSS longer

Write = Callable[..., Awaitable[Any]]


class Listed(NamedTuple):
    """An item of the other reader's, less its text."""

    remote_id: str
    hashes: EntryHashes
    state: State


class Counts(NamedTuple):
    read: int
    flagged: int
    left_behind: int


class _Plan(NamedTuple):
    pairs: list[tuple[int, int]]  # their row and our item, where something is to be applied
    forgotten: list[int]
    to_copy: dict[str, int]  # their row, by its id in the other reader
    to_compare: dict[int, int]  # those of the rows that we have with another text, and our item
    left_behind: int


def listed(item: RemoteItem, starred: bool) -> Listed:
    hashes = hashes_of(item.entry, words_of(item.entry), address_hash(item.origin.ref.site))
    return Listed(item.id, hashes, State(item.read, starred))


async def bring_over(
    remote: Remote, write: Write, feed: MovedFeed, source: FeedRef, found: Sequence[Listed]
) -> Counts:
    """`write` runs a transaction. `source` describes the feed that copies are stored in."""
    core = remote.core
    now = core.now()
    asker = [f"move of user {feed.user_id}"]
    # Their rows are written first, so that a poll from now on finds them by itself.
    new, changed = await core.store.search(asker, _differences, feed, found)
    await write(moved_feeds.change, feed.id, awaited_until=now + AWAITED_SECONDS)
    for rows in chunks(new, ROWS_AT_ONCE):
        await write(moved_items.add, feed, rows)
    for changes in chunks(changed, ROWS_AT_ONCE):
        await write(moved_items.change, changes)
    if feed.added and feed.marked_before is None:
        dates = (each.hashes.date for each in found if each.hashes.date)
        feed = replace(feed, read_before=int(min(max(dates, default=now - KEPT_SECONDS), now)))
        await write(moved_feeds.change, feed.id, read_before=feed.read_before)

    plan = await core.store.search(asker, _plan, feed, found)
    read = flagged = 0
    for pairs in chunks(plan.pairs, ROWS_AT_ONCE):
        applied = await write(moved_items.apply, feed, dict(pairs), now)
        read, flagged = read + applied.read, flagged + applied.flagged
    for ids in chunks(plan.forgotten, ROWS_AT_ONCE):
        read += await write(moved_items.mark_read, feed, ids, now)
    if feed.marked_before != feed.read_before:
        await write(moved_feeds.change, feed.id, marked_before=feed.read_before)

    def copy(conn: Connection, copies: Sequence[Copy], now: float) -> Applied:
        added = moved_items.add_copies(conn, feed, source, copies, now)
        rows = (each.moved_id for each in copies if each.moved_id in plan.to_compare)
        applied = moved_items.apply(conn, feed, {row: plan.to_compare[row] for row in rows}, now)
        return Applied(applied.read, added + applied.flagged)

    async for page in remote.items(list(plan.to_copy)):
        for copies in await in_thread(core.reactor, _copies, page, plan.to_copy, now):
            applied = await write(copy, copies, core.now())
            read, flagged = read + applied.read, flagged + applied.flagged
    return Counts(read, flagged, plan.left_behind)


def _differences(
    conn: Connection, feed: MovedFeed, found: Sequence[Listed]
) -> tuple[list[tuple[EntryHashes, State]], list[tuple[int, EntryHashes, State]]]:
    """The items that no earlier run has met, oldest first, and those that have changed since."""
    states: dict[EntryHashes, State] = {}
    for _, hashes, state in reversed(found):
        states[hashes] = states.get(hashes, state) | state
    rows = {row.id: row for row in moved_items.of_feed(conn, feed)}
    known = moved_in.same_items(list(states), list(rows.values()), later=True)
    new, changed = [], []
    for at, (hashes, state) in enumerate(states.items()):
        if not (row := rows.get(known.get(at, 0))):
            new.append((hashes, state))
        elif (row.hashes, row.state) != (hashes, row.state | state):
            changed.append((row.id, hashes, row.state | state))
    return new, changed


def _plan(conn: Connection, feed: MovedFeed, found: Sequence[Listed]) -> _Plan:
    theirs = moved_items.of_feed(conn, feed)
    followed = feed.feed_id and moved_feeds.is_followed(conn, feed.id)
    ours = moved_items.ours(conn, feed.feed_id) if feed.feed_id and followed else {}
    pairs = moved_in.pair(ours, theirs)
    dates = range(feed.marked_before or 0, feed.read_before or 0)
    remote_ids = {each.hashes: each.remote_id for each in found}
    there = [row for row in theirs if row.hashes in remote_ids]
    missing = [row for row in there if row.id not in pairs]
    to_copy = {
        remote_ids[row.hashes]: row.id
        for row in there
        if row.state.starred and not row.applied.starred
        if row.id not in pairs or row.hashes.text != ours[pairs[row.id]].text
    }
    to_compare = {row: pairs[row] for row in to_copy.values() if row in pairs}
    due = (row.id for row in theirs[::-1] if row.id in pairs and _is_due(row))
    return _Plan(
        [(row, pairs[row]) for row in due if row not in to_compare],
        sorted(moved_in.forgotten(ours, theirs, pairs, dates)),
        to_copy,
        to_compare,
        sum(not (r.state.read or r.state.starred or r.item_id) for r in missing) if ours else 0,
    )


def _is_due(row: MovedItem) -> bool:
    return row.item_id is None or row.applied != row.state


def _copies(page: Sequence[RemoteItem], rows: Mapping[str, int], now: float) -> list[list[Copy]]:
    """In transactions' worth."""
    batches: list[list[Copy]] = []
    size = 0
    for item in page:
        entry = item.entry
        if not batches or size > BYTES_AT_ONCE or len(batches[-1]) == ROWS_AT_ONCE:
            batches.append([])
            size = 0
        copy = Copy(rows[item.id], int(min(entry.date or now, now)), pack(entry), words_of(entry))
        batches[-1].append(copy)
        size += len(copy.body)
    return batches
