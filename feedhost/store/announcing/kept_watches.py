"""Rooms' watches, kept while they stay the same, since they are needed for each new item."""

from sqlalchemy import Connection, Text, bindparam, case, cast, func, select

from feedhost.room import Room
from feedhost.store.announcing import rooms
from feedhost.store.announcing.rooms import Watch
from feedhost.store.schema.rooms import watches

MOST_ROOMS = 64
_LEAST_WATCHES = 50  # fewer are read as quickly as they are checked

_its = watches.c
_ID, _MENTION = cast(_its.id, Text), func.coalesce(_its.mention, "")
# Only for the few that have them, since joining texts is most of the work.
_EXTRAS = case((_its.urgent | (_MENTION != ""), _ID + cast(_its.urgent, Text) + "\t" + _MENTION))
# One row is far less work than a thousand. Ids alone would not do, as SQLite uses them again.
_ALL_IN_ONE = select(
    *(func.aggregate_strings(each, "\n") for each in (_ID, _its.query, _EXTRAS))
).where(_its.room == bindparam("room"))

_kept: dict[tuple[str | None, ...], list[Watch]] = {}


def watches_in(conn: Connection, room: Room) -> list[Watch]:
    if not any(spelt := tuple(conn.execute(_ALL_IN_ONE, {"room": room}).one())):
        return []
    if (found := _kept.get(spelt)) is None:
        found = rooms.watches_in(conn, [room])
        if len(found) >= _LEAST_WATCHES:
            if len(_kept) >= MOST_ROOMS:
                _kept.clear()
            _kept[spelt] = found
    return found
