"""When an item last changed for a user, by which apps sync."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    bindparam,
    case,
    func,
    literal,
    select,
    union,
)

from feedhost.room import Room
from feedhost.store.engine.rows import among, among_given, insert
from feedhost.store.readers.read_state import Who
from feedhost.store.readers.users import User
from feedhost.store.schema.apps import app_tokens, item_changes
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import items
from feedhost.store.schema.rooms import subscriptions

STORING_SECONDS = 60  # at most, from an item's time until it can be seen

_STORED = func.coalesce(items.c.edited, items.c.found)
_HAS_APP = select(app_tokens.c.id).where(app_tokens.c.user_id == bindparam("user")).limit(1)


def has_app(conn: Connection, user_id: int) -> bool:
    return conn.scalar(_HAS_APP, {"user": user_id}) is not None


def note(conn: Connection, user_id: int, item_ids: Collection[int], now: float) -> None:
    """That the user has marked or flagged these."""
    if item_ids and has_app(conn, user_id):
        at = int(now)
        rows = select(literal(user_id, Id), items.c.id, literal(at, Id))
        insertion = insert(conn, item_changes).from_select(
            ["user_id", "item_id", "at"], rows.where(among(items.c.id, item_ids))
        )
        conn.execute(insertion.on_conflict_do_update(["user_id", "item_id"], set_={"at": at}))


def _others(user_id: Who, room: Room | BindParameter[Room]) -> list[ColumnElement[Any]]:
    """When a row of `items` was last marked, and its subscription made or changed; 0 if never."""
    marked = select(item_changes.c.at).where(
        item_changes.c.user_id == user_id, item_changes.c.item_id == items.c.id
    )
    followed = select(subscriptions.c.changed_at).where(
        subscriptions.c.room == room, subscriptions.c.feed_id == items.c.feed_id
    )
    return [func.coalesce(each.scalar_subquery(), 0) for each in (marked, followed)]


_TIMES = select(
    items.c.id, _STORED, *_others(bindparam("user", type_=Id), bindparam("room"))
).where(among_given(items.c.id))


def times(conn: Connection, user: User, ids: Collection[int]) -> dict[int, int]:
    """`changed_at`, for these items."""
    rows = conn.execute(_TIMES, {"user": user.id, "room": user.room, "ids": list(ids)}).all()
    return {
        item_id: int(max(stored, marked, followed)) for item_id, stored, marked, followed in rows
    }


def changed_at(user: User) -> ColumnElement[Any]:
    """For a row of `items`."""
    latest: ColumnElement[Any] = _STORED
    for other in _others(user.id, user.room):
        latest = case((other > latest, other), else_=latest)
    return latest


def changed_since(user: User, time: int, last_seen: int | None) -> ColumnElement[bool]:
    """`changed_at >= time`, by indexes.

    Items after `last_seen` count a little earlier too, for they may have been on their way then.
    """
    other = items.alias()
    ids = select(other.c.id)
    marked = item_changes.c.user_id == user.id, item_changes.c.at >= time
    new_feeds = select(subscriptions.c.feed_id).where(
        subscriptions.c.room == user.room, subscriptions.c.changed_at >= time
    )
    parts = [
        ids.where(other.c.feed_id.in_(new_feeds)),
        ids.where(other.c.found >= time),
        ids.where(other.c.edited >= time),
        select(item_changes.c.item_id).where(*marked),
    ]
    if last_seen is not None:
        parts.append(ids.where(other.c.id > last_seen, other.c.found + 0 >= time - STORING_SECONDS))
    return items.c.id.in_(union(*parts))
