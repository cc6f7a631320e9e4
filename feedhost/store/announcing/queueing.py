"""Puts a feed's news in the outbox of each room that follows it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, select

from feedhost.config.duration import HOUR
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import (
    fates,
    id_ranges,
    mix_subscriptions,
    outbox,
    rooms,
    stories,
    subscriptions,
)
from feedhost.store.announcing.fates import Fate, Note
from feedhost.store.announcing.outbox import UNSENT, Kind, Row, State
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.rows import among
from feedhost.store.engine.side_by_side import take_turn
from feedhost.store.schema.rooms import mix_feeds
from feedhost.store.schema.rooms import outbox as table
from feedhost.store.schema.rooms import subscriptions as followers

BETWEEN_EDITS = HOUR


class News(Struct, frozen=True):
    feed_id: int
    kind: Kind
    item_ids: list[int]  # rising


def queue_news(conn: Connection, news: Sequence[News], now: float, only: int | None = None) -> None:
    """For all who hear the feeds, or `only` for the subscription with that id.

    Where a filter or a watch has a say, the row waits for `delivery/matching.py`.
    """
    if not news:
        return
    take_turn(conn)
    by_feed = defaultdict(list)
    for follower in mix_subscriptions.hearing(conn, {each.feed_id for each in news}):
        by_feed[follower.feed_id].append(follower)
    sources = [each for group in by_feed.values() for each in group]
    watching = rooms.with_watches(conn, {each.room for each in sources})
    ways = Counter((each.room, each.feed_id) for each in sources)
    unmatched, chosen, muted = [], [], []
    for each in news:
        items = Row(room=CONSOLE_ROOM, subscription_id=0, kind=each.kind, queued_at=now).holding(
            each.item_ids
        )
        is_new = each.kind == Kind.ITEM
        for follower in (s for s in by_feed[each.feed_id] if only in (None, s.id)):
            row = replace(
                items,
                room=follower.room,
                subscription_id=follower.id,
                member_id=follower.member_id,
                doubled=ways[follower.room, each.feed_id] > 1,
            )
            wanted = follower.announce and (is_new or follower.edits)
            selective = follower.filter or follower.mix_query or row.doubled
            if (wanted and selective) or (is_new and row.room in watching):
                unmatched.append(replace(row, state=State.UNMATCHED))
            elif wanted:
                chosen.append(replace(row, state=unwatched_state(follower)))
            elif is_new:
                muted.append(fates.about(row, each.feed_id, Fate.MUTED, now))
    outbox.add(conn, unmatched)
    fates.add(conn, muted)
    queue_chosen(conn, chosen, sources, now)


def unwatched_state(follower: Subscription) -> State:
    return State.GATHERED if follower.own_digest or follower.in_room_digest else State.PENDING


def queue_chosen(
    conn: Connection, chosen: Sequence[Row], sources: Sequence[Subscription], now: float
) -> None:
    """Add rows of items that their rooms want, less what those have heard or will hear anyway."""
    new = [part for row in chosen if row.kind == Kind.ITEM for part in _unqueued(conn, row)]
    edits = [part for row in chosen if row.kind == Kind.EDIT for part in _edits(conn, row, now)]
    rows = [*_untold(conn, new, sources, now), *edits]
    outbox.add(conn, [row for row in rows if row.state != State.GATHERED])
    # Timed anew, or one that was still being matched when a digest went out would set off another.
    outbox.gather(conn, [replace(r, queued_at=now) for r in rows if r.state == State.GATHERED])


def withdraw(conn: Connection, room: Room, now: float) -> None:
    """Remove the waiting lines of feeds that the room no longer gets through their mix."""
    waiting = table.c.room == room, UNSENT, table.c.member_id.is_not(None)
    if rows := outbox.rows(conn, *waiting):
        present = {(each.id, each.feed_id) for each in mix_subscriptions.members_in(conn, room)}
        gone = [row for row in rows if (row.subscription_id, row.member_id) not in present]
        outbox.remove(conn, [row.id for row in gone])
        lost = [(row, row.member_id) for row in gone if row.items and row.member_id]
        fates.add(conn, [fates.about(row, feed, Fate.WITHDRAWN, now) for row, feed in lost])


def queue_note(conn: Connection, feed_id: int, text: str, now: float) -> None:
    take_turn(conn)
    notes = [
        Row(room=each.room, subscription_id=each.id, kind=Kind.NOTE, text=text, queued_at=now)
        for each in subscriptions.of_feeds(conn, [feed_id])
        if each.room.is_spoken_to
    ]
    outbox.add(conn, notes)


def _unqueued(conn: Connection, row: Row) -> list[Row]:
    """Less the items that the room has had through another subscription to the same feed."""
    if not row.doubled:
        return [row]
    others = outbox.rows(conn, *_sharing_items(row), table.c.kind == Kind.ITEM)
    had = {item_id for other in others for item_id in other.item_ids}
    ids = [each for each in row.item_ids if each not in had]
    return [row.holding(ids)] if ids else []


def _sharing_items(row: Row) -> tuple[ColumnElement[bool], ...]:
    """The room's matched rows that may hold some of this one's items."""
    in_room = select(followers.c.id).where(followers.c.room == row.room)
    return (
        table.c.subscription_id.in_(in_room if row.doubled else [row.subscription_id]),
        table.c.item_id <= row.last_item_id,
        table.c.last_item_id >= row.item_id,
        table.c.state != State.UNMATCHED,
    )


def _untold(
    conn: Connection, new: Sequence[Row], sources: Sequence[Subscription], now: float
) -> Sequence[Row]:
    """Less the items whose story the room has had from another feed, which are noted as such."""
    ends = [end for row in new for end in (row.item_id, row.last_item_id) if end]
    if not (copies := stories.copies(conn, min(ends), max(ends), now) if ends else None):
        return new
    others = {copy.item_id for group in copies.values() for copy in group}
    feed_ids = {copy.feed_id for group in copies.values() for copy in group}

    @cache  # rooms mostly have the very same rows
    def copies_among(items: str | None) -> frozenset[int]:
        return frozenset(others.intersection(id_ranges.unpack(items)))

    @cache
    def sort_out(items: str | None, told: frozenset[int]) -> tuple[list[int], dict[int, str]]:
        """The untold items, and the others by the feed that had them first."""
        by_feed: dict[int | None, list[int]] = defaultdict(list)
        for each in id_ranges.unpack(items):
            first = next((c.feed_id for c in copies.get(each, ()) if c.item_id in told), None)
            by_feed[first].append(each)
        return by_feed[None], {feed: id_ranges.pack(ids) for feed, ids in by_feed.items() if feed}

    @cache
    def names() -> dict[tuple[Room, int], str]:
        return {
            (s.room, s.feed_id): s.name for s in mix_subscriptions.hearing(conn, feed_ids)[::-1]
        }

    told: dict[Room, frozenset[int]] = defaultdict(frozenset)
    earlier = select(table.c.room, table.c["items"]).where(
        table.c.subscription_id.in_(
            select(followers.c.id).where(
                among(followers.c.feed_id, feed_ids)
                | followers.c.feed_id.in_(select(mix_feeds.c.feed_id))
            )
        ),
        table.c.item_id <= max(others),
        table.c.last_item_id >= min(others),
        table.c.room.in_({row.room for row in new}),
        table.c.kind == Kind.ITEM,
        table.c.state != State.UNMATCHED,
    )
    for room, items in conn.execute(earlier):
        told[room] |= copies_among(items)
    own_feeds = {each.id: each.feed_id for each in sources}
    untold, notes = [], []
    for row in new:
        ids, repeats = sort_out(row.items, told[row.room])
        if ids:
            untold.append(row if len(ids) == row.size else row.holding(ids))
            told[row.room] |= copies_among(untold[-1].items)
        for other, items in repeats.items():
            own, name = (
                row.member_id or own_feeds[row.subscription_id],
                names().get((row.room, other)),
            )
            notes.append(Note(row.room, own, Fate.DUPLICATE, items, now, name))
    fates.add(conn, notes)
    return untold


def _edits(conn: Connection, row: Row, now: float) -> Iterator[Row]:
    recent = (table.c.kind == Kind.EDIT) & (table.c.sent_at > now - BETWEEN_EDITS)
    due = dict.fromkeys(row.item_ids, 0.0)
    for old in outbox.rows(conn, *_sharing_items(row), UNSENT | recent):
        same_edit = old.subscription_id != row.subscription_id and old.queued_at >= row.queued_at
        for item_id in due.keys() & old.item_ids:
            if old.sent_at and not same_edit:
                due[item_id] = max(due[item_id], old.sent_at + BETWEEN_EDITS)
            else:  # a waiting line is written when it is sent, so it will show this edit too
                del due[item_id]
    for time in sorted(set(due.values())):
        yield row.holding([each for each in due if due[each] == time], not_before=time)
