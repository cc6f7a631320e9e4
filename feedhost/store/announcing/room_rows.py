"""All the rows that a room has, taken together."""

from sqlalchemy import Connection, select, union

from feedhost.room import Room
from feedhost.store.schema.rooms import rooms, subscriptions, watches


def rooms_with_rows(conn: Connection) -> set[Room]:
    """Less web users and mixes."""
    named = union(*(select(table.c.room) for table in (subscriptions, watches, rooms)))
    return {room for room in conn.scalars(named) if room.is_spoken_to}
