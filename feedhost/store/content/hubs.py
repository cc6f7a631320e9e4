"""Which feeds are subscribed to at which WebSub hubs, and which should be."""

import secrets
from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from feedhost.net.urls import host_of
from feedhost.problems import Problem
from feedhost.store.engine.rows import among, columns
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.feeds import feeds
from feedhost.store.schema.hubs import hub_subscriptions as table
from feedhost.store.schema.rooms import subscriptions


class HubSubscription(Struct, frozen=True):
    """See store/schema/hubs.py."""

    token: str
    feed_id: int
    hub: str
    host: str
    topic: str
    callback_base: str
    secret: str | None
    due_at: float
    leaving: bool = False
    requests: int = 0
    expires_at: float | None = None
    error: Problem | None = None
    pushed_at: float | None = None
    poll_at: float | None = None
    polled_at: float | None = None

    def is_active(self, now: float) -> bool:
        return not self.leaving and (self.expires_at or 0) > now


class Wanted(NamedTuple):
    feed_id: int
    url: str
    hub: str
    topic: str


_ALL = select(*columns(table, HubSubscription))
_BY_TOKEN = _ALL.where(table.c.token == bindparam("which"))
_CHANGE = table.update().where(table.c.token == bindparam("which"))
_OF_FEED = (table.c.feed_id == feeds.c.id) & ~table.c.leaving
# Unlike `feeds.private`, this counts a web user's mark too.
_MARKED = select(subscriptions.c.id).where(
    subscriptions.c.feed_id == feeds.c.id, subscriptions.c.private
)
_PRIVATE = feeds.c.private | feeds.c.internal.is_not(False) | _MARKED.exists()
_WANTED = feeds.c.hub.is_not(None) & feeds.c.orphaned_at.is_(None) & ~_PRIVATE


def get(conn: Connection, token: str) -> HubSubscription | None:
    row = conn.execute(_BY_TOKEN, {"which": token}).first()
    return HubSubscription(*row) if row else None


def of_feed(conn: Connection, feed_id: int) -> HubSubscription | None:
    return next(iter(_where(conn, table.c.feed_id == feed_id, ~table.c.leaving)), None)


def active_feeds(conn: Connection, now: float, limit: int | None = None) -> set[int]:
    active = select(table.c.feed_id).where(~table.c.leaving, table.c.expires_at > now)
    return set(conn.scalars(active.limit(limit)))


def missing(conn: Connection, limit: int) -> list[Wanted]:
    """The feeds that should have a subscription, and have none."""
    has_one = select(table.c.token).where(_OF_FEED).exists()
    found = select(*feeds.c["id", "url", "hub", "topic"]).where(_WANTED, ~has_one)
    return [Wanted(*row) for row in conn.execute(found.limit(limit))]


def unwanted(conn: Connection, callback_base: str | None, limit: int) -> list[HubSubscription]:
    """With no `callback_base`, all are."""
    same = (feeds.c.hub == table.c.hub) & (feeds.c.topic == table.c.topic)
    wanted = select(feeds.c.id).where(_OF_FEED, _WANTED, same).exists()
    moved = table.c.callback_base != (callback_base or "")
    return _where(conn, ~table.c.leaving, moved | ~wanted, limit=limit)


def has_become_private(conn: Connection, feed_id: int) -> bool:
    return bool(conn.scalar(select(feeds.c.id).where(feeds.c.id == feed_id, _PRIVATE)))


def due(conn: Connection, now: float, busy: Collection[str], limit: int) -> list[HubSubscription]:
    """Longest due first, except at `busy` hosts."""
    return _where(conn, table.c.due_at <= now, table.c.host.not_in(busy), limit=limit)


def to_poll(conn: Connection, now: float, limit: int) -> list[HubSubscription]:
    return _where(conn, table.c.poll_at <= now, limit=limit)


def next_time(conn: Connection, after: float) -> float | None:
    soonest = (
        select(func.min(column)).where(column > after).scalar_subquery()
        for column in (table.c.due_at, table.c.poll_at)
    )
    return min(filter(None, conn.execute(select(*soonest)).one()), default=None)


def add(conn: Connection, feed: Wanted, callback_base: str, signed: bool, now: float) -> None:
    row = {
        "token": secrets.token_hex(20),
        "feed_id": feed.feed_id,
        "hub": feed.hub,
        "host": host_of(feed.hub),
        "topic": feed.topic,
        "callback_base": callback_base,
        "secret": secrets.token_hex(32) if signed else None,
        "due_at": now,
    }
    conn.execute(table.insert(), row)


def change(conn: Connection, token: str, **values: object) -> None:
    conn.execute(_CHANGE, {"which": token, **values})


def remove(conn: Connection, token: str) -> None:
    conn.execute(table.delete().where(table.c.token == token))


def end(conn: Connection, feed_ids: Collection[int], now: float) -> None:
    """Take no more pushes for these feeds, and tell their hubs so."""
    mine = among(table.c.feed_id, feed_ids), ~table.c.leaving
    conn.execute(table.delete().where(*mine, table.c.expires_at.is_(None)))
    conn.execute(table.update().where(*mine).values(leaving=True, requests=0, due_at=now))


def renew_now(conn: Connection, feed_id: int, now: float) -> None:
    mine = table.c.feed_id == feed_id, ~table.c.leaving
    conn.execute(table.update().where(*mine).values(due_at=now))
    signal(conn, Topic.FEEDS)


def _where(
    conn: Connection, *conditions: ColumnElement[bool], limit: int | None = None
) -> list[HubSubscription]:
    found = _ALL.where(*conditions).order_by(table.c.due_at).limit(limit)
    return [HubSubscription(*row) for row in conn.execute(found)]
