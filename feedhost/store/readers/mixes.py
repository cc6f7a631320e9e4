"""Mixes, and the items that may go into one."""

import secrets
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, select

from feedhost.room import Room
from feedhost.store.engine.rows import among, columns, insert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.feeds import items
from feedhost.store.schema.readers import mixes, users
from feedhost.store.schema.rooms import subscriptions

DEFAULT_CAP = 20


class Mix(Struct, frozen=True):
    """See store/schema/readers.py."""

    name: str
    title: str
    query: str | None = None
    cap: int = DEFAULT_CAP
    public: bool = False
    user_id: int | None = None
    uid: str = ""
    changed_at: float = 0

    @property
    def room(self) -> Room:
        return Room.of_mix(self.name)


_MIX = select(*columns(mixes, Mix)).order_by(mixes.c.name)


def every(conn: Connection) -> list[Mix]:
    return [Mix(*row) for row in conn.execute(_MIX)]


def of_reader(conn: Connection, room: Room) -> list[Mix]:
    """Those of the web user who reads this room's feeds."""
    theirs = mixes.c.user_id.in_(select(users.c.id).where(users.c.room == room))
    return [Mix(*row) for row in conn.execute(_MIX.where(theirs))]


def private_to_owner(conn: Connection, mix: Mix) -> set[int]:
    """The feeds that the mix's web user has marked private."""
    owner = select(users.c.room).where(users.c.id == mix.user_id).scalar_subquery()
    marked = subscriptions.c.room == owner, subscriptions.c.private
    return set(conn.scalars(select(subscriptions.c.feed_id).where(*marked)))


def get(conn: Connection, name: str) -> Mix | None:
    row = conn.execute(_MIX.where(mixes.c.name == name)).first()
    return Mix(*row) if row else None


def save(conn: Connection, mix: Mix) -> None:
    """A mix keeps the owner and the uid that it was first saved with."""
    values = asdict(mix) | {"uid": secrets.token_hex(8)}
    changes = {name: values[name] for name in ("title", "query", "cap", "public", "changed_at")}
    conn.execute(insert(conn, mixes).values(values).on_conflict_do_update(["name"], set_=changes))
    signal(conn, Topic.FEEDS)


def remove(conn: Connection, name: str) -> None:
    conn.execute(mixes.delete().where(mixes.c.name == name))
    signal(conn, Topic.FEEDS)


def newest_first(conn: Connection, ids: Collection[int]) -> list[tuple[int, int]]:
    """Each item's id and its feed's."""
    rows = select(items.c.id, items.c.feed_id).where(among(items.c.id, ids))
    ordered = rows.order_by(items.c.date.desc(), items.c.id.desc())
    return [(item_id, feed_id) for item_id, feed_id in conn.execute(ordered)]
