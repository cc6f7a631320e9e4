"""Which room follows which feed, under what name and with what settings."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import Connection, Executable, Select, bindparam, func, select

from feedhost.net.urls import redact
from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.engine.rows import among, among_given, columns
from feedhost.store.schema.feeds import feeds
from feedhost.store.schema.rooms import subscriptions


class Subscription(Struct, frozen=True, gc=False):
    id: int
    room: Room
    feed_id: int
    name: str
    folder: str | None
    announce: bool
    filter: str | None
    template: str | None
    interval: float | None
    edits: bool
    notice: bool | None
    digest: str | None
    other_folders: str | None
    private: bool | None
    # The room's own if its list gave them, or else the feed's:
    title: str | None
    site: str | None
    # The feed's:
    url: str
    error: Problem | None
    feed_private: bool

    @property
    def shown_url(self) -> str:
        return redact(self.url, self.feed_private)

    @property
    def folders(self) -> list[str]:
        return folder_list(self.folder, self.other_folders)


def folder_list(first: str | None, others: str | None) -> list[str]:
    return [first, *(others.split("\n") if others else ())] if first else []


_OVERRIDDEN = ("title", "site")
_ALL = (
    select(
        *(each for each in columns(subscriptions, Subscription) if each.name not in _OVERRIDDEN),
        *(func.coalesce(subscriptions.c[name], feeds.c[name]) for name in _OVERRIDDEN),
        *feeds.c["url", "error", "private"],
    )
    .join_from(subscriptions, feeds)
    .order_by(subscriptions.c.name, subscriptions.c.room)
)
_IN_ROOM = _ALL.where(subscriptions.c.room == bindparam("room"))
_BY_NAME = _IN_ROOM.where(subscriptions.c.name == bindparam("name"))
_OF_FEEDS = _ALL.where(among_given(subscriptions.c.feed_id))
_BY_ID = _ALL.where(subscriptions.c.id == bindparam("id"))


def in_room(conn: Connection, room: Room | None) -> list[Subscription]:
    """By name. None stands for every room."""
    return _read(conn, _ALL) if room is None else _read(conn, _IN_ROOM, room=room)


def visible(conn: Connection, room: Room | None) -> list[Subscription]:
    """A room's, or for None the operator's: all but those of web users and mixes."""
    return [each for each in in_room(conn, room) if room is not None or each.room.is_spoken_to]


def by_name(conn: Connection, room: Room, name: str) -> list[Subscription]:
    return _read(conn, _BY_NAME, room=room, name=name)


def of_feeds(conn: Connection, ids: Collection[int]) -> list[Subscription]:
    return _read(conn, _OF_FEEDS, ids=list(ids))


def get(conn: Connection, subscription_id: int) -> Subscription:
    return _read(conn, _BY_ID, id=subscription_id)[0]


def followed(room: Room | None) -> Select[int]:
    ids = select(subscriptions.c.feed_id)
    return ids if room is None else ids.where(subscriptions.c.room == room)


def feed_ids(conn: Connection, room: Room | None) -> set[int]:
    return set(conn.scalars(followed(room)).all())


def change(conn: Connection, subscription_id: int, **values: object) -> None:
    conn.execute(subscriptions.update().where(subscriptions.c.id == subscription_id).values(values))


def change_many(
    conn: Connection, /, room: Room, feed_ids: Collection[int], **values: object
) -> None:
    chosen = subscriptions.c.room == room, among(subscriptions.c.feed_id, feed_ids)
    conn.execute(subscriptions.update().where(*chosen).values(values))


def _read(conn: Connection, query: Executable, **values: object) -> list[Subscription]:
    return [Subscription(*row) for row in conn.execute(query, values).all()]
