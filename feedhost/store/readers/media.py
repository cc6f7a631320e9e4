"""The key of media addresses, and feeds' icons."""

import secrets
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, select

from feedhost.store.engine.rows import among, columns, insert, upsert
from feedhost.store.schema.feeds import feeds
from feedhost.store.schema.media import icons, media_key

KEY_BYTES = 32


class Icon(Struct, frozen=True):
    """See store/schema/media.py."""

    site: str | None = None
    due: float = 0
    name: str | None = None
    type: str | None = None
    data: bytes | None = None


def key(conn: Connection) -> bytes | None:
    return conn.scalar(select(media_key.c.key))


def make_key(conn: Connection) -> bytes:
    """Or the one that another daemon made first."""
    row = {"id": 1, "key": secrets.token_bytes(KEY_BYTES)}
    conn.execute(insert(conn, media_key).values(row).on_conflict_do_nothing())
    return bytes(conn.execute(select(media_key.c.key)).scalar_one())


def icon_names(conn: Connection) -> dict[int, tuple[str | None, float]]:
    """For each feed, with the time at which to look again."""
    rows = conn.execute(select(icons.c.feed_id, icons.c.name, icons.c.due))
    return {feed_id: (name, due) for feed_id, name, due in rows}


def primed_among(conn: Connection, ids: Collection[int]) -> Sequence[int]:
    """The feeds that have been read, the newest first."""
    primed = select(feeds.c.id).where(among(feeds.c.id, ids), feeds.c.primed)
    return conn.scalars(primed.order_by(feeds.c.id.desc())).all()


def icon_named(conn: Connection, name: str) -> Icon | None:
    return _first(conn, icons.c.name == name)


def icon_of_feed(conn: Connection, feed_id: int) -> Icon | None:
    return _first(conn, icons.c.feed_id == feed_id)


def fresh_icon_of_site(conn: Connection, site: str, now: float) -> Icon | None:
    return _first(conn, (icons.c.site == site) & (icons.c.due > now))


def save_icon(conn: Connection, feed_id: int, icon: Icon) -> None:
    """Unless the feed has been removed meanwhile."""
    if conn.scalar(select(feeds.c.id).where(feeds.c.id == feed_id)):
        upsert(conn, icons, feed_id=feed_id, **asdict(icon))


def _first(conn: Connection, condition: ColumnElement[bool]) -> Icon | None:
    row = conn.execute(select(*columns(icons, Icon)).where(condition).limit(1)).first()
    return Icon(*row) if row else None
