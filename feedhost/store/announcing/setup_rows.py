"""All rooms' subscriptions and watches, read and written many at a time."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, bindparam, select

from feedhost.room import Room
from feedhost.store.engine.rows import among, chunks
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.changes import ended_subscriptions
from feedhost.store.schema.feeds import feeds
from feedhost.store.schema.plugins import plugin_permissions, plugin_settings
from feedhost.store.schema.readers import mixes
from feedhost.store.schema.rooms import past_subscriptions, rooms, subscriptions, watches
from feedhost.store.schema.setup import secret_references
from feedhost.store.schema.values import is_mix, is_user, room_of_mix

Columns = dict[str, Any]


class Source(Struct, frozen=True, gc=False):
    """A feed, as far as a setup describes it."""

    id: int
    key: str
    url: str
    headers: str
    trusted: bool
    private: bool


class Followed(Struct, frozen=True, gc=False):
    room: Room
    feed: Source
    columns: Columns  # the subscription's own

    @property
    def id(self) -> int:
        return int(self.columns["id"])

    @property
    def name(self) -> str:
        return str(self.columns["name"])


class Reference(NamedTuple):
    place: str
    feed_id: int | None
    written: str
    digest: str


def followed(conn: Connection) -> list[Followed]:
    """Less those of web users and of their mixes."""
    room = subscriptions.c.room
    ours = select(room_of_mix(mixes.c.name)).where(mixes.c.user_id.is_(None))
    wanted = ~is_user(room) & (~is_mix(room) | room.in_(ours))
    their_feeds = select(*feeds.c[Source.__struct_fields__]).where(
        feeds.c.id.in_(select(subscriptions.c.feed_id).where(wanted))
    )
    sources = {row.id: Source(*row) for row in conn.execute(their_feeds)}
    names = subscriptions.c.keys()
    rows = conn.execute(select(subscriptions).where(wanted).order_by(subscriptions.c.name))
    every = (dict(zip(names, row, strict=True)) for row in rows.all())
    return [Followed(each["room"], sources[each["feed_id"]], each) for each in every]


def ended(conn: Connection) -> dict[Room, dict[int, bool | None]]:
    """The feeds that each room used to follow, and whether it marked them private."""
    found: dict[Room, dict[int, bool | None]] = {}
    for row in conn.execute(select(past_subscriptions)):
        found.setdefault(row.room, {})[row.feed_id] = row.private
    return found


def add_subscriptions(conn: Connection, rows: Sequence[Columns]) -> None:
    for alike in _by_columns(rows):
        conn.execute(subscriptions.insert(), alike)
    for table in (past_subscriptions, ended_subscriptions) if rows else ():
        same = (subscriptions.c[name] == table.c[name] for name in ("room", "feed_id"))
        conn.execute(table.delete().where(select(subscriptions.c.id).where(*same).exists()))


def change_subscriptions(conn: Connection, changes: Mapping[int, Columns]) -> None:
    """By id. Two may swap their names."""
    saving = subscriptions.update().where(subscriptions.c.id == bindparam("row"))
    aside = [{"row": row, "name": f"/{row}"} for row, each in changes.items() if "name" in each]
    rows = [each | {"row": row} for row, each in changes.items() if each]
    for alike in (*_by_columns(aside), *_by_columns(rows)):
        conn.execute(saving, alike)
        signal(conn, Topic.OUTBOX)


def room_columns(conn: Connection) -> dict[Room, Columns]:
    return {row.room: row._asdict() for row in conn.execute(select(rooms))}


def change_rooms(conn: Connection, changes: Mapping[Room, Columns]) -> None:
    if not (rows := [each | {"which": room} for room, each in changes.items() if each]):
        return
    there = set(conn.scalars(select(rooms.c.room)))
    if new := [{"room": row["which"]} for row in rows if row["which"] not in there]:
        conn.execute(rooms.insert(), new)
    for alike in _by_columns(rows):
        conn.execute(rooms.update().where(rooms.c.room == bindparam("which")), alike)
    signal(conn, Topic.ROOMS)
    signal(conn, Topic.OUTBOX)


def all_watches(conn: Connection) -> dict[Room, list[Columns]]:
    found = defaultdict(list)
    for row in conn.execute(select(watches).order_by(watches.c.id)):
        found[row.room].append(row._asdict())
    return dict(found)


def change_watches(conn: Connection, new: Sequence[Columns], ended: Collection[int]) -> None:
    if ended:
        conn.execute(watches.delete().where(among(watches.c.id, ended)))
    if new:
        conn.execute(watches.insert(), new)


def plugins_with_choices(conn: Connection) -> set[str]:
    tables = plugin_settings, plugin_permissions
    return {name for table in tables for name in conn.scalars(select(table.c.plugin))}


def references(conn: Connection) -> dict[str, Reference]:
    return {row.place: Reference(*row) for row in conn.execute(select(secret_references))}


def replace_references(conn: Connection, places: Collection[str], new: Sequence[Reference]) -> None:
    for chunk in chunks(places):
        conn.execute(secret_references.delete().where(secret_references.c.place.in_(chunk)))
    if new:
        conn.execute(secret_references.insert(), [each._asdict() for each in new])


def _by_columns(rows: Sequence[Columns]) -> list[list[Columns]]:
    """One statement serves the rows that have the same columns."""
    groups = defaultdict(list)
    for row in rows:
        groups[frozenset(row)].append(row)
    return list(groups.values())
