"""Rooms' watches, kept while they stay the same, since they are needed for each new item."""

from sqlalchemy import Connection, Text, bindparam, cast, func, select

from feedhost.room import Room
from feedhost.store.announcing import rooms
from feedhost.store.announcing.rooms import Watch
from feedhost.store.schema.rooms import watches

MOST_ROOMS = 64
_LEAST_WATCHES = 50  # fewer are read as quickly as they are checked

_its = watches.c
_SPELT = cast(_its.id, Text) + cast(_its.urgent, Text) + _its.query + "\t"
# One row is a third of the work of a thousand. Ids alone would not do, as SQLite uses them again.
_ALL_IN_ONE = select(func.aggregate_strings(_SPELT + func.coalesce(_its.mention, ""), "\n")).where(
    _its.room == bindparam("room")
)

_kept: dict[str, list[Watch]] = {}


def watches_in(conn: Connection, room: Room) -> list[Watch]:
    if not (spelt := conn.scalar(_ALL_IN_ONE, {"room": room})):
        return []
    if (found := _kept.get(spelt)) is None:
        found = rooms.watches_in(conn, [room])
        if len(found) >= _LEAST_WATCHES:
            if len(_kept) >= MOST_ROOMS:
                _kept.clear()
            _kept[spelt] = found
    return found
