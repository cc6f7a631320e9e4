"""Rooms' settings, their watches, and how their connections are doing."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.engine.rows import columns, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.rooms import connections, rooms, watches
from feedhost.store.schema.values import is_on


class RoomSettings(Struct, frozen=True):
    room: Room
    joined: bool | None = None
    key: str | None = None
    paused_until: float | None = None
    quiet_from: int | None = None
    quiet_until: int | None = None
    timezone: str = "UTC"
    digest_minute: int | None = None
    digest_weekday: int | None = None
    language: str | None = None  # None for English


class Watch(Struct, frozen=True, gc=False):
    id: int
    query: str
    mention: str | None
    urgent: bool = False


class ConnectionState(Struct, frozen=True):
    name: Room  # or a whole network
    trouble: Problem | None
    since: float


_SETTINGS = select(*columns(rooms, RoomSettings))
_NAMED = _SETTINGS.where(rooms.c.room.in_(bindparam("names")))
_WATCHES = (
    select(*columns(watches, Watch))
    .where(watches.c.room.in_(bindparam("names")))
    .order_by(watches.c.id)
)
_WATCHING = select(watches.c.room).where(watches.c.room.in_(bindparam("names"))).distinct()


def get(conn: Connection, room: Room) -> RoomSettings:
    return named(conn, [room])[room]


def named(conn: Connection, names: Collection[Room]) -> dict[Room, RoomSettings]:
    rows = conn.execute(_NAMED, {"names": list(names)}) if names else ()
    return {name: RoomSettings(name) for name in names} | {
        row.room: RoomSettings(*row) for row in rows
    }


def stored(conn: Connection) -> list[RoomSettings]:
    return [RoomSettings(*row) for row in conn.execute(_SETTINGS)]


def change(conn: Connection, room: Room, **values: object) -> RoomSettings:
    upsert(conn, rooms, room=room, **values)
    signal(conn, Topic.ROOMS if "joined" in values else Topic.OUTBOX)
    if "language" in values:
        signal(conn, Topic.ROOMS)
    return get(conn, room)


def watches_in(conn: Connection, names: Collection[Room]) -> list[Watch]:
    return [Watch(*row) for row in conn.execute(_WATCHES, {"names": list(names)}).all()]


def with_watches(conn: Connection, names: Collection[Room]) -> set[Room]:
    return set(conn.scalars(_WATCHING, {"names": list(names)}) if names else ())


def add_watch(
    conn: Connection, room: Room, query: str, mention: str | None, urgent: bool = False
) -> None:
    conn.execute(watches.insert().values(room=room, query=query, mention=mention, urgent=urgent))


def remove_watches(conn: Connection, ids: Collection[int]) -> None:
    conn.execute(watches.delete().where(watches.c.id.in_(ids)))


def connection_states(conn: Connection) -> dict[Room, ConnectionState]:
    rows = conn.execute(select(*columns(connections, ConnectionState)))
    return {row.name: ConnectionState(*row) for row in rows}


def note_connection(conn: Connection, name: Room, problem: Problem | None, now: float) -> None:
    upsert(conn, connections, name=name, trouble=problem, since=now)


def forget_connections(conn: Connection, name: Room) -> None:
    """Of a room, or of a network and all its rooms."""
    which = connections.c.name == name
    if not name.name:
        which |= is_on(connections.c.name, name.network)
    conn.execute(connections.delete().where(which))
