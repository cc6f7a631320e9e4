"""The ids of a user's folders, and the empty folders that apps made."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, select

from feedhost.store.announcing.subscriptions import folder_list
from feedhost.store.engine.rows import columns, insert
from feedhost.store.readers.users import User
from feedhost.store.schema.apps import categories
from feedhost.store.schema.rooms import subscriptions


class Category(Struct, frozen=True):
    """See store/schema/apps.py."""

    id: int
    folder: str
    kept: bool


_OF_USER = select(*columns(categories, Category)).where(categories.c.user_id == bindparam("user"))
_IN_USE = (
    select(func.coalesce(subscriptions.c.folder, ""))
    .where(subscriptions.c.room == bindparam("room"))
    .distinct()
)
_FILED = _IN_USE.add_columns(subscriptions.c.other_folders)


def of_user(conn: Connection, user: User) -> dict[str, Category]:
    return {row.folder: Category(*row) for row in conn.execute(_OF_USER, {"user": user.id})}


def in_use(conn: Connection, user: User) -> set[str]:
    """The folders that are some feed's first, and the empty name."""
    return {"", *conn.scalars(_IN_USE, {"room": user.room})}


def with_feeds(conn: Connection, user: User) -> set[str]:
    """The folders that any feed is in."""
    rows = conn.execute(_FILED, {"room": user.room})
    return {name for first, others in rows for name in folder_list(first, others)}


def add(conn: Connection, user: User, folders: Collection[str]) -> None:
    rows = [{"user_id": user.id, "folder": each} for each in sorted(folders)]
    conn.execute(insert(conn, categories).on_conflict_do_nothing(), rows)


def keep(conn: Connection, user: User, folder: str) -> None:
    add(conn, user, [folder])
    conn.execute(categories.update().filter_by(user_id=user.id, folder=folder).values(kept=True))


def rename(conn: Connection, user: User, old: str, new: str) -> None:
    """It keeps its id, unless it joins a folder that has feeds."""
    remove(conn, user, old if new in in_use(conn, user) else new)
    conn.execute(categories.update().filter_by(user_id=user.id, folder=old).values(folder=new))


def remove(conn: Connection, user: User, folder: str) -> None:
    conn.execute(categories.delete().filter_by(user_id=user.id, folder=folder))
