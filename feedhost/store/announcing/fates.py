"""Why a room did not hear an item, noted when that was decided. The outbox knows the rest."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import cache
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from feedhost.config.duration import DAY
from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.announcing.outbox import OF_ITEMS, Kind, Row, State
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content.entry_hashes import digest
from feedhost.store.engine.rows import among, among_given, columns, insert, insert_tuples
from feedhost.store.schema.fates import dropped_items, fates
from feedhost.store.schema.rooms import outbox as outbox_table

MEMORY = 7 * DAY
EVERY_ROOM = Room.parse("")


class Fate(StrEnum):
    """An item that came in several ways has the first of its fates in this list."""

    ANNOUNCED = "announced"
    DIGESTED = "digested"
    FOLDED = "folded"
    COPIED = "copied"  # said in the room that this one is a copy of
    REFUSED = "refused"
    PAUSED = "paused"
    QUIET = "quiet"
    GATHERED = "gathered"  # for a digest
    WAITING = "waiting"
    UNSUBSCRIBED = "unsubscribed"  # while it waited
    WITHDRAWN = "withdrawn"  # by a mix, while it waited
    DUPLICATE = "duplicate"
    FILTERED = "filtered"
    MUTED = "muted"  # announce off
    NOT_IN_MIX = "not_in_mix"
    DROPPED = "dropped"
    BEFORE = "before"  # the subscription, or the feed's first fetch
    BACKLOG = "backlog"  # the feed came to list it, but it was old
    UNKNOWN = "unknown"


class Note(Struct, frozen=True, gc=False):
    room: Room
    feed_id: int
    fate: str
    items: str
    at: float
    cause: str | None = None
    edit: bool = False


class Dropped(Struct, frozen=True, gc=False):
    item_id: int
    feed_id: int
    plugin: str
    title: str | None
    link: int | None
    found: float


_NOTES = select(*columns(fates, Note)).where(
    fates.c.room.in_(bindparam("rooms")), among_given(fates.c.feed_id)
)
_DROPPED = (
    select(*columns(dropped_items, Dropped))
    .where(among_given(dropped_items.c.feed_id))
    .order_by(dropped_items.c.item_id.desc())
    .limit(bindparam("most"))
)
_DROPPED_LINK = _DROPPED.where(dropped_items.c.link.in_(bindparam("links")))
_ADD: dict[str, Any] = {}  # by dialect


def about(row: Row, feed_id: int, fate: Fate, at: float, cause: str | None = None) -> Note:
    return Note(row.room, feed_id, fate, row.items or "", at, cause, row.kind == Kind.EDIT)


def add(conn: Connection, notes: Sequence[Note]) -> None:
    if not notes:
        return
    if conn.dialect.name not in _ADD:
        new = insert(conn, fates)
        longer = {"items": fates.c["items"] + "," + new.excluded["items"], "at": new.excluded.at}
        _ADD[conn.dialect.name] = new.on_conflict_do_update(fates.primary_key, set_=longer)
    reason = cache(lambda *parts: digest(repr(parts).encode()))
    rows = [
        {name: getattr(each, name) for name in Note.__struct_fields__}
        | {"day": int(each.at // DAY), "reason": reason(str(each.fate), each.cause, each.edit)}
        for each in notes
    ]
    conn.execute(_ADD[conn.dialect.name], rows)


def noted(conn: Connection, room: Room, feed_ids: Collection[int]) -> list[Note]:
    wanted = {"rooms": [room, EVERY_ROOM], "ids": list(feed_ids)}
    return [Note(*row) for row in conn.execute(_NOTES, wanted)]


def feed_ids(conn: Connection, room: Room) -> set[int]:
    """The feeds that the room has notes on, or has had through a mix."""
    its = outbox_table.c
    through_mix = select(its.member_id).where(its.room == room, its.member_id.is_not(None))
    return set(conn.scalars(through_mix.union(select(fates.c.feed_id).where(fates.c.room == room))))


def note_leaving(conn: Connection, ending: Sequence[Subscription], now: float) -> None:
    """Keep what the outbox knows of subscriptions that are about to go, as the room may return."""
    feed_ids = {each.id: each.feed_id for each in ending if each.room.is_spoken_to}
    if not feed_ids:
        return
    notes = []
    for row in outbox.rows(conn, among(outbox_table.c.subscription_id, feed_ids), OF_ITEMS):
        feed_id = row.member_id or feed_ids[row.subscription_id]
        if row.sent_at:
            fate = Fate.COPIED if row.error else Fate.ANNOUNCED
            notes.append(about(row, feed_id, fate, row.sent_at, str(row.sent_at)))
        else:
            fate = Fate.FOLDED if row.state == State.FOLDED else Fate.UNSUBSCRIBED
            notes.append(about(row, feed_id, fate, now, row.fold))
    add(conn, notes)


def add_dropped(conn: Connection, new: Sequence[Dropped]) -> None:
    rows = [(d.item_id, d.feed_id, d.plugin, d.title, d.link, d.found) for d in new]
    insert_tuples(conn, dropped_items, rows)


def dropped(
    conn: Connection, feed_ids: Collection[int], most: int, links: Collection[int] | None = None
) -> list[Dropped]:
    """The latest first. `links` are hashes."""
    wanted = {"ids": list(feed_ids), "most": most, "links": list(links or ())}
    return [Dropped(*r) for r in conn.execute(_DROPPED if links is None else _DROPPED_LINK, wanted)]
