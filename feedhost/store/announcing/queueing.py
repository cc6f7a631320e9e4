"""Puts a feed's news in the outbox of each room that follows it."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection, select

from feedhost.config.duration import HOUR
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import id_ranges, outbox, rooms, stories, subscriptions
from feedhost.store.announcing.outbox import OF_ITEMS, UNSENT, Kind, Row, State
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.rows import among
from feedhost.store.schema.rooms import outbox as table
from feedhost.store.schema.rooms import subscriptions as followers

BETWEEN_EDITS = HOUR


class News(Struct, frozen=True):
    feed_id: int
    kind: Kind
    item_ids: list[int]  # rising


def queue_news(conn: Connection, news: Sequence[News], now: float) -> None:
    """Where a filter or a watch has a say, the row waits for `delivery/matching.py`."""
    by_feed = defaultdict(list)
    for follower in _spoken_to(conn, {each.feed_id for each in news}):
        by_feed[follower.feed_id].append(follower)
    names = {each.room for group in by_feed.values() for each in group}
    watching = rooms.with_watches(conn, names)
    unmatched, chosen = [], []
    for each in news:
        items = Row(room=CONSOLE_ROOM, subscription_id=0, kind=each.kind, queued_at=now).holding(
            each.item_ids
        )
        for follower in by_feed[each.feed_id]:
            row = replace(items, room=follower.room, subscription_id=follower.id)
            wanted = follower.announce and (each.kind == Kind.ITEM or follower.edits)
            if (wanted and follower.filter) or (each.kind == Kind.ITEM and row.room in watching):
                unmatched.append(replace(row, state=State.UNMATCHED))
            elif wanted:
                chosen.append(replace(row, state=unwatched_state(follower)))
    outbox.add(conn, unmatched)
    queue_chosen(conn, chosen, now)


def unwatched_state(follower: Subscription) -> State:
    return State.GATHERED if follower.digest else State.PENDING


def queue_chosen(conn: Connection, chosen: Sequence[Row], now: float) -> None:
    """Add rows of items that their rooms want, less what those have heard or will hear anyway."""
    new = [row for row in chosen if row.kind == Kind.ITEM]
    edits = [part for row in chosen if row.kind == Kind.EDIT for part in _edits(conn, row, now)]
    outbox.add(conn, [*_untold(conn, new, now), *edits])


def queue_note(conn: Connection, feed_id: int, text: str, now: float) -> None:
    notes = [
        Row(room=each.room, subscription_id=each.id, kind=Kind.NOTE, text=text, queued_at=now)
        for each in _spoken_to(conn, {feed_id})
    ]
    outbox.add(conn, notes)


def _spoken_to(conn: Connection, feed_ids: Collection[int]) -> list[Subscription]:
    found = subscriptions.of_feeds(conn, feed_ids) if feed_ids else []
    return [each for each in found if each.room.is_spoken_to]


def _untold(conn: Connection, new: Sequence[Row], now: float) -> Sequence[Row]:
    """Less the items whose story the room has had from another feed."""
    ends = [end for row in new for end in (row.item_id, row.last_item_id) if end]
    if not (copies := stories.copies(conn, min(ends), max(ends), now) if ends else None):
        return new
    others = {copy.item_id for group in copies.values() for copy in group}
    feed_ids = {copy.feed_id for group in copies.values() for copy in group}

    @cache  # rooms mostly have the very same rows
    def copies_among(items: str | None) -> frozenset[int]:
        return frozenset(others.intersection(id_ranges.unpack(items)))

    @cache
    def less(items: str | None, told: frozenset[int]) -> list[int]:
        ids = id_ranges.unpack(items)
        return [i for i in ids if not any(copy.item_id in told for copy in copies.get(i, ()))]

    told: dict[Room, frozenset[int]] = defaultdict(frozenset)
    earlier = select(table.c.room, table.c["items"]).where(
        table.c.subscription_id.in_(
            select(followers.c.id).where(among(followers.c.feed_id, feed_ids))
        ),
        table.c.item_id <= max(others),
        table.c.last_item_id >= min(others),
        table.c.room.in_({row.room for row in new}),
        table.c.kind == Kind.ITEM,
        table.c.state != State.UNMATCHED,
    )
    for room, items in conn.execute(earlier):
        told[room] |= copies_among(items)
    untold = []
    for row in new:
        if ids := less(row.items, told[row.room]):
            untold.append(row if len(ids) == row.size else row.holding(ids))
            told[row.room] |= copies_among(untold[-1].items)
    return untold


def _edits(conn: Connection, row: Row, now: float) -> Iterator[Row]:
    recent = (table.c.kind == Kind.EDIT) & (table.c.sent_at > now - BETWEEN_EDITS)
    waiting = UNSENT & OF_ITEMS & (table.c.state != State.UNMATCHED)
    due = dict.fromkeys(row.item_ids, 0.0)
    for old in outbox.rows(conn, table.c.subscription_id == row.subscription_id, waiting | recent):
        for item_id in due.keys() & old.item_ids:
            if old.sent_at:
                due[item_id] = max(due[item_id], old.sent_at + BETWEEN_EDITS)
            else:  # a waiting line is written when it is sent, so it will show this edit too
                del due[item_id]
    for time in sorted(set(due.values())):
        yield row.holding([each for each in due if due[each] == time], not_before=time)
