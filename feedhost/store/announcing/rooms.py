"""Rooms, their watches, and how their connections are doing.

A room is whoever holds subscriptions:

    console        the operator's own list
    NETWORK/NAME   a chat room, or a plugin's destination
    ~NAME          a web user
    +NAME          a mix
"""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.store.engine.rows import columns, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.rooms import connections, rooms, watches

CONSOLE = "console"


class Room(Struct, frozen=True):
    room: str
    joined: bool | None = None
    key: str | None = None
    paused_until: float | None = None
    quiet_from: int | None = None
    quiet_until: int | None = None
    timezone: str = "UTC"


class Watch(Struct, frozen=True, gc=False):
    id: int
    room: str
    query: str
    mention: str | None


class ConnectionState(Struct, frozen=True):
    name: str  # of a network or a room
    trouble: str | None
    since: float


def is_spoken_to(room: str) -> bool:
    """Whether items are announced there, which they are not to web users and mixes."""
    return not room.startswith(("~", "+"))


def get(conn: Connection, room: str) -> Room:
    row = conn.execute(select(*columns(rooms, Room)).where(rooms.c.room == room)).first()
    return Room(*row) if row else Room(room)


def named(conn: Connection, names: Collection[str]) -> dict[str, Room]:
    rows = conn.execute(select(*columns(rooms, Room)).where(rooms.c.room.in_(names)))
    return {name: Room(name) for name in names} | {row.room: Room(*row) for row in rows}


def stored(conn: Connection) -> list[Room]:
    return [Room(*row) for row in conn.execute(select(*columns(rooms, Room)))]


def change(conn: Connection, room: str, **values: object) -> Room:
    upsert(conn, rooms, room=room, **values)
    signal(conn, Topic.ROOMS if "joined" in values else Topic.OUTBOX)
    return get(conn, room)


def watches_in(conn: Connection, names: Collection[str]) -> list[Watch]:
    found = select(*columns(watches, Watch)).where(watches.c.room.in_(names))
    return [Watch(*row) for row in conn.execute(found.order_by(watches.c.id))]


def add_watch(conn: Connection, room: str, query: str, mention: str | None) -> None:
    conn.execute(watches.insert().values(room=room, query=query, mention=mention))


def remove_watches(conn: Connection, ids: Collection[int]) -> None:
    conn.execute(watches.delete().where(watches.c.id.in_(ids)))


def connection_states(conn: Connection) -> dict[str, ConnectionState]:
    rows = conn.execute(select(*columns(connections, ConnectionState)))
    return {row.name: ConnectionState(*row) for row in rows}


def note_connection(conn: Connection, name: str, trouble: str | None, now: float) -> None:
    upsert(conn, connections, name=name, trouble=trouble, since=now)


def forget_connections(conn: Connection, name: str) -> None:
    """Of a room, or of a network and all its rooms."""
    within = connections.c.name.startswith(f"{name}/", autoescape=True)
    conn.execute(connections.delete().where((connections.c.name == name) | within))
