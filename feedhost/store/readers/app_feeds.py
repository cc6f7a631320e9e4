"""A user's feeds with just what apps are told of them, since every sync lists them all."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, select

from feedhost.problems import Problem
from feedhost.room import MIX_SCHEME
from feedhost.store.announcing.subscriptions import folder_list
from feedhost.store.engine.rows import among_given
from feedhost.store.readers.users import User
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.rooms import subscriptions


class AppFeed(Struct, frozen=True, gc=False):
    feed_id: int
    title: str
    site: str | None
    folder: str | None
    other_folders: str | None
    url: str
    fetched_at: float | None
    due_at: float | None
    failures: int
    error: Problem | None

    @property
    def folders(self) -> list[str]:
        return folder_list(self.folder, self.other_folders)


_ALL = (
    select(
        subscriptions.c.feed_id,
        func.coalesce(subscriptions.c.title, feeds.c.title, subscriptions.c.name),
        func.coalesce(subscriptions.c.site, feeds.c.site),
        *subscriptions.c["folder", "other_folders"],
        *feeds.c["url", "fetched_at", "due_at", "failures", "error"],
    )
    .join_from(subscriptions, feeds)
    .where(subscriptions.c.room == bindparam("room"), ~feeds.c.url.startswith(MIX_SCHEME))
)
_SOME = _ALL.where(among_given(subscriptions.c.feed_id))
_OF_ITEMS = _ALL.where(
    subscriptions.c.feed_id.in_(select(items.c.feed_id).where(among_given(items.c.id)))
)


def of_items(conn: Connection, user: User, item_ids: Collection[int]) -> dict[int, AppFeed]:
    """By their own ids, the followed feeds that these items are in."""
    rows = conn.execute(_OF_ITEMS, {"room": user.room, "ids": list(item_ids)})
    return {row.feed_id: AppFeed(*row) for row in rows.all()}


def followed(conn: Connection, user: User, ids: Collection[int] | None = None) -> list[AppFeed]:
    """Those of these, or all, that the user follows."""
    if ids is None:
        rows = conn.execute(_ALL, {"room": user.room})
    else:
        rows = conn.execute(_SOME, {"room": user.room, "ids": list(ids)})
    return [AppFeed(*row) for row in rows.all()]
