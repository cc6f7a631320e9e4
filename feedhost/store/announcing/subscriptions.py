"""Which room follows which feed, under what name and with what settings."""

from collections.abc import Collection

from msgspec import Struct
from sqlalchemy import BindParameter, Connection, Executable, Select, bindparam, func, select

from feedhost.net.urls import redact
from feedhost.problems import Problem
from feedhost.room import MIX_SCHEME, Room
from feedhost.store.engine.rows import among, among_given, columns
from feedhost.store.schema.feeds import feeds
from feedhost.store.schema.rooms import mix_feeds, rooms, subscriptions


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
    trusted: bool
    paused_until: float | None
    since_item: int | None
    # The room's own if its list gave them, or else the feed's:
    title: str | None
    site: str | None
    # The feed's:
    url: str
    error: Problem | None
    feed_private: bool
    room_has_digest: bool = False
    # For a member of a mix that the room follows (see mix_subscriptions.py):
    via: str | None = None  # the room's name for the mix
    mix_query: str | None = None

    @property
    def is_mix(self) -> bool:
        return self.url.startswith(MIX_SCHEME) and not self.via

    @property
    def member_id(self) -> int | None:
        return self.feed_id if self.via else None

    @property
    def own_digest(self) -> str | None:
        return None if self.digest == "off" else self.digest

    @property
    def in_room_digest(self) -> bool:
        return self.room_has_digest and self.digest is None

    def is_paused(self, now: float) -> bool:
        return (self.paused_until or 0) > now

    @property
    def shown_url(self) -> str:
        return self.url if self.is_mix or self.via else redact(self.url, self.feed_private)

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
        rooms.c.digest_minute.is_not(None),
    )
    .join_from(subscriptions, feeds)
    .outerjoin(rooms, rooms.c.room == subscriptions.c.room)
    .order_by(subscriptions.c.name, subscriptions.c.room)
)
_IN_ROOM = _ALL.where(subscriptions.c.room == bindparam("room"))
_BY_NAME = _IN_ROOM.where(subscriptions.c.name == bindparam("name"))
_TO_MIXES = _IN_ROOM.where(subscriptions.c.feed_id.in_(select(mix_feeds.c.feed_id)))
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


def to_mixes(conn: Connection, room: Room) -> list[Subscription]:
    return _read(conn, _TO_MIXES, room=room)


def of_feeds(conn: Connection, ids: Collection[int]) -> list[Subscription]:
    return _read(conn, _OF_FEEDS, ids=list(ids))


def get(conn: Connection, subscription_id: int) -> Subscription:
    return _read(conn, _BY_ID, id=subscription_id)[0]


def followed(room: Room | BindParameter[Room] | None) -> Select[int]:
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
