"""How items stand with a user, and what that user calls their feeds."""

from collections.abc import Collection

from sqlalchemy import Connection, bindparam, func, select

from feedhost.store.engine.rows import among_given
from feedhost.store.readers.read_state import is_flagged, is_unread
from feedhost.store.readers.users import User
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.rooms import subscriptions

_USER, _theirs = bindparam("user", type_=Id), subscriptions.c
_STATES = (
    select(
        items.c.id,
        func.coalesce(_theirs.title, feeds.c.title),
        func.coalesce(_theirs.name, feeds.c.host),
        _theirs.id.is_not(None),
        is_unread(_USER),
        is_flagged(_USER),
    )
    .join_from(items, feeds)
    .outerjoin(subscriptions, (_theirs.room == bindparam("room")) & (_theirs.feed_id == feeds.c.id))
    .where(among_given(items.c.id))
)


def of(
    conn: Connection, user: User, ids: Collection[int]
) -> dict[int, tuple[str, bool, bool, bool]]:
    """For each item: its feed's title, and whether it is followed, unread and flagged."""
    rows = conn.execute(_STATES, {"user": user.id, "room": user.room, "ids": list(ids)}).all()
    return {
        item_id: (title or name, followed, unread, flagged)
        for item_id, title, name, followed, unread, flagged in rows
    }
