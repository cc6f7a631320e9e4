"""When an item last changed for a user, by which apps sync."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, literal, select, union

from feedhost.store.engine.rows import among, insert
from feedhost.store.readers.read_state import Who
from feedhost.store.readers.users import User
from feedhost.store.schema.apps import app_tokens, item_changes
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import items

STORING_SECONDS = 60  # at most, from an item's time until it can be seen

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


def marked_at(user_id: Who) -> ColumnElement[int]:
    """For a row of `items`; 0 if never."""
    this = item_changes.c.user_id == user_id, item_changes.c.item_id == items.c.id
    return func.coalesce(select(item_changes.c.at).where(*this).scalar_subquery(), 0)


def changed_at(user: User) -> ColumnElement[int]:
    """For a row of `items`."""
    stored, marked = func.coalesce(items.c.edited, items.c.found), marked_at(user.id)
    return case((marked > stored, marked), else_=stored)


def changed_since(user: User, time: int, last_seen: int | None) -> ColumnElement[bool]:
    """`changed_at >= time`, by indexes.

    Items after `last_seen` count a little earlier too, for they may have been on their way then.
    """
    other = items.alias()
    ids = select(other.c.id)
    marked = item_changes.c.user_id == user.id, item_changes.c.at >= time
    parts = [
        ids.where(other.c.found >= time),
        ids.where(other.c.edited >= time),
        select(item_changes.c.item_id).where(*marked),
    ]
    if last_seen is not None:
        parts.append(ids.where(other.c.id > last_seen, other.c.found + 0 >= time - STORING_SECONDS))
    return items.c.id.in_(union(*parts))
