"""Subscriptions that were ended lately, kept so that subscribing again undoes that."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from feedhost.config.duration import DAY
from feedhost.room import Room, RoomKind
from feedhost.store.announcing import id_ranges, outbox
from feedhost.store.announcing.outbox import UNSENT, Kind
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds
from feedhost.store.engine.rows import among
from feedhost.store.readers.read_state import last_item_id
from feedhost.store.schema.changes import ended_subscriptions as table
from feedhost.store.schema.changes import first_ids
from feedhost.store.schema.feeds import feeds as feed_table
from feedhost.store.schema.feeds import items
from feedhost.store.schema.rooms import outbox as outbox_table
from feedhost.store.schema.rooms import subscriptions

UNDO_DAYS = 30

_its = table.c
_SETTINGS = [each for each in subscriptions.c if each.name not in ("id", "room", "feed_id", "name")]


class Ended(Struct, frozen=True):
    """See store/schema/changes.py."""

    feed_id: int
    name: str
    ended_at: float
    by_room: bool
    last_item: int | None
    oldest: int | None
    unsaid: str | None
    # The feed's:
    url: str
    headers: str
    feed_title: str | None
    settings: dict[str, Any]

    @property
    def title(self) -> str:
        return self.settings["title"] or self.feed_title or self.name

    @property
    def trusted(self) -> bool:
        return bool(self.settings["trusted"])


def _recent(now: float) -> ColumnElement[bool]:
    return _its.ended_at > now - UNDO_DAYS * DAY


def add(conn: Connection, followed: Sequence[Subscription], now: float, by_room: bool) -> None:
    """Before the subscriptions are deleted."""
    conn.execute(table.delete().where(~_recent(now)))
    by_id = {each.id: each for each in followed if each.room.kind is not RoomKind.MIX}
    if not by_id:
        return
    states, last = feeds.get(conn, {each.feed_id for each in followed}), last_item_id(conn)
    unsaid: dict[int, list[int]] = defaultdict(list)
    theirs = among(outbox_table.c.subscription_id, by_id)
    for row in outbox.rows(conn, theirs, UNSENT, outbox_table.c.kind == Kind.ITEM):
        unsaid[row.subscription_id] += row.item_ids
    rows = []
    found = select(subscriptions.c.id, *_SETTINGS).where(among(subscriptions.c.id, by_id))
    for settings in (row._asdict() for row in conn.execute(found)):
        each = by_id[settings.pop("id")]
        feed = states[each.feed_id]
        rows.append(
            {
                "feed_id": feed.id,
                "room": each.room,
                "name": each.name,
                "settings": msgspec.json.encode(settings).decode(),
                "last_item": last if feed.primed or feed.is_emitted or each.is_mix else None,
                "oldest": feed.oldest,
                "unsaid": id_ranges.pack(unsaid[each.id] + id_ranges.unpack(feed.unannounced)),
            }
        )
    for room in {each.room for each in by_id.values()}:
        forget(conn, room, [each.feed_id for each in by_id.values() if each.room == room])
    if rows:
        conn.execute(table.insert().values(ended_at=now, by_room=by_room), rows)


def in_room(conn: Connection, room: Room, now: float, feed_id: int | None = None) -> list[Ended]:
    """The last to end comes first."""
    own = _its["feed_id", "name", "ended_at", "by_room", "last_item", "oldest", "unsaid"]
    found = (
        select(
            *own,
            *feed_table.c["url", "headers"],
            feed_table.c.title.label("feed_title"),
            _its.settings,
        )
        .join_from(table, feed_table)
        .where(_its.room == room, _recent(now))
        .order_by(_its.ended_at.desc(), _its.name)
    )
    rows = conn.execute(found if feed_id is None else found.where(_its.feed_id == feed_id))
    return [
        Ended(**row._asdict() | {"settings": msgspec.json.decode(row.settings)}) for row in rows
    ]


def rooms_with(conn: Connection, name: str, now: float) -> list[Room]:
    found = select(_its.room).where(_its.name == name, _recent(now)).distinct()
    return sorted(conn.scalars(found))


def returnable(conn: Connection, feed_ids: Collection[int], now: float) -> set[int]:
    """Those of the feeds that somebody can come back to."""
    return set(
        conn.scalars(select(_its.feed_id).where(among(_its.feed_id, feed_ids), _recent(now)))
    )


def missed(conn: Connection, ended: Ended, source: Subscription) -> list[int]:
    """The items that the room would have been told by now, in rising order.

    `source` is the subscription once it is back or, if that is to a mix, one of its members.
    """
    if ended.last_item is None:
        return []
    # If a mix's feed has changed its address meanwhile, its items may be copies, with later ids.
    first_id = func.coalesce(first_ids.c.first_id, items.c.id)
    later = (items.c.id > (source.since_item or 0)) & (first_id > ended.last_item)
    news = later & (items.c.date >= (ended.oldest or 0))  # and no backlog
    unsaid = id_ranges.unpack(ended.unsaid)
    wanted = news | among(items.c.id, unsaid) | among(first_id, unsaid)
    ids = select(items.c.id).outerjoin_from(items, first_ids)
    found = conn.scalars(ids.where(items.c.feed_id == source.feed_id, wanted))
    coming = id_ranges.unpack(feeds.get(conn, [source.feed_id])[source.feed_id].unannounced)
    return sorted(set(found).difference(coming))


def forget(conn: Connection, room: Room, feed_ids: Collection[int] | None = None) -> None:
    theirs = table.delete().where(_its.room == room)
    conn.execute(theirs if feed_ids is None else theirs.where(among(_its.feed_id, feed_ids)))
