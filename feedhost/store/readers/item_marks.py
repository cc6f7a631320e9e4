"""Marks many items that are named one by one, as apps name them."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, select

from feedhost.store.engine.rows import among_given, insert_tuples
from feedhost.store.readers import read_state
from feedhost.store.readers.users import User
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import items
from feedhost.store.schema.readers import reads
from feedhost.store.schema.rooms import subscriptions

_FOLLOWED = select(subscriptions.c.id).where(
    subscriptions.c.room == bindparam("room"), subscriptions.c.feed_id == items.c.feed_id + 0
)
_STATES = select(
    items.c.feed_id, items.c.id, read_state.is_unread(bindparam("user", type_=Id))
).where(among_given(items.c.id), _FOLLOWED.exists())


def to_mark(
    conn: Connection, user: User, ids: Collection[int], *, unread: bool
) -> dict[int, list[int]]:
    """By feed, those of the items in the user's feeds that are not so already."""
    found: dict[int, list[int]] = {}
    values = {"user": user.id, "room": user.room, "ids": list(ids)}
    for feed_id, item_id, is_unread in conn.execute(_STATES, values).all():
        if is_unread != unread:
            found.setdefault(feed_id, []).append(item_id)
    return found


def mark_many_read(conn: Connection, user_id: int, feed_id: int, unread: Collection[int]) -> None:
    first, *others = sorted(unread)
    insert_tuples(conn, reads, [(user_id, feed_id, each) for each in others])
    read_state.mark_read(conn, user_id, feed_id, first)  # which moves the mark over the others
