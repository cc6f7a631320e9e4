"""Mixes, and the items that may go into one."""

import secrets
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, or_, select

from feedhost.store.rows import among, columns, insert
from feedhost.store.schema.feeds import items, sightings
from feedhost.store.schema.readers import mixes
from feedhost.store.signals import Topic, signal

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

    @property
    def room(self) -> str:
        return f"+{self.name}"


_MIX = select(*columns(mixes, Mix)).order_by(mixes.c.name)


def every(conn: Connection) -> list[Mix]:
    return [Mix(*row) for row in conn.execute(_MIX)]


def get(conn: Connection, name: str) -> Mix | None:
    row = conn.execute(_MIX.where(mixes.c.name == name)).first()
    return Mix(*row) if row else None


def save(conn: Connection, mix: Mix) -> None:
    """A mix keeps the owner and the uid that it was first saved with."""
    values = asdict(mix) | {"uid": secrets.token_hex(8)}
    changes = {name: values[name] for name in ("title", "query", "cap", "public")}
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


def first_tellings(
    conn: Connection,
    feed_ids: Collection[int],
    links: Collection[int],
    guids: Collection[int],
    only: Collection[int] | None,
) -> dict[int, int]:
    """For each mark of a link or an id, the feed that had it first, even if since pruned.

    `only` names the items that count, if not all do.
    """
    same = or_(among(sightings.c.link, links), among(sightings.c.guid, guids))
    if only is not None:
        same &= among(sightings.c.item_id + 0, only)  # the sum keeps it off the index
    told = select(*sightings.c["feed_id", "link", "guid"])
    rows = conn.execute(
        told.where(among(sightings.c.feed_id, feed_ids), same).order_by(sightings.c.item_id.desc())
    )
    return {
        mark: feed_id
        for feed_id, link, guid in rows
        for mark, asked in ((link, links), (guid, guids))
        if mark in asked
    }
