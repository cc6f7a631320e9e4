"""The items that each user last marked read all at once, so that it can be undone."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from feedhost.store.announcing import id_ranges
from feedhost.store.schema.reading import marked_read


def note(conn: Connection, user_id: int, token: str, by_feed: Mapping[int, list[int]]) -> None:
    """Adds to those of the same token, and replaces any others."""
    mine = marked_read.c.user_id == user_id
    conn.execute(marked_read.delete().where(mine, marked_read.c.token != token))
    rows = [
        {"user_id": user_id, "feed_id": feed_id, "token": token, "item_ids": id_ranges.pack(ids)}
        for feed_id, ids in by_feed.items()
    ]
    conn.execute(marked_read.insert(), rows)


def get(conn: Connection, user_id: int, token: str) -> dict[int, list[int]]:
    """Rising ids, by feed."""
    rows = conn.execute(
        select(*marked_read.c["feed_id", "item_ids"]).filter_by(user_id=user_id, token=token)
    )
    return {feed_id: id_ranges.unpack(ids) for feed_id, ids in rows}


def forget(conn: Connection, user_id: int, token: str) -> None:
    conn.execute(marked_read.delete().filter_by(user_id=user_id, token=token))
