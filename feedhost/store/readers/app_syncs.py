"""How far each app has been shown its user's items."""

from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, Row, bindparam, func, select

from feedhost.store.engine.rows import upsert
from feedhost.store.readers.users import User
from feedhost.store.schema.app_syncs import app_syncs
from feedhost.store.schema.apps import app_tokens
from feedhost.store.schema.changes import history_copies
from feedhost.store.schema.feeds import counters, items, seen_entries
from feedhost.store.schema.own_filters import own_filters
from feedhost.store.schema.rooms import subscriptions


class Reach(NamedTuple):
    """The highest ids at some moment. Ids rise in the order of commits, which times do not."""

    item: int
    subscription: int


class Sync(Struct, frozen=True):
    reach: Reach
    since: int | None
    earlier: Reach  # before the app first asked with this `since`


_OF_TOKEN = select(app_syncs).where(app_syncs.c.token_id == bindparam("token"))
_OF_SCOPE = _OF_TOKEN.where(app_syncs.c.scope == bindparam("scope"))
_FIRST_UNJUDGED = select(func.min(seen_entries.c.item_id)).where(
    seen_entries.c.feed_id == own_filters.c.feed_id, seen_entries.c.item_id > own_filters.c.upto
)
_REACH = select(
    select(func.min(_FIRST_UNJUDGED.scalar_subquery()))
    .where(own_filters.c.user_id == bindparam("user"))
    .scalar_subquery(),
    select(func.min(history_copies.c.next_item))
    .join_from(history_copies, subscriptions, subscriptions.c.feed_id == history_copies.c.feed_id)
    .where(subscriptions.c.room == bindparam("room"))
    .scalar_subquery(),
    select(counters.c.value).where(counters.c.name == "items").scalar_subquery(),
    select(func.max(subscriptions.c.id))
    .where(subscriptions.c.room == bindparam("room"))
    .scalar_subquery(),
)
_FOLLOWED_AFTER = select(subscriptions.c.feed_id).where(
    subscriptions.c.room == bindparam("room"), subscriptions.c.id > bindparam("after")
)
_FOLLOWED_AFTER_ITEM = _FOLLOWED_AFTER.where(subscriptions.c.since_item >= bindparam("item"))
_LAST_OF_FEED = (
    select(func.max(items.c.id + 0))
    .where(items.c.feed_id == subscriptions.c.feed_id)
    .correlate(subscriptions)
    .scalar_subquery()
)
_LAST_STORED = select(items.c.feed_id, items.c.found).where(
    items.c.id.in_(select(_LAST_OF_FEED).where(subscriptions.c.room == bindparam("room")))
)


def reach_now(conn: Connection, user: User) -> Reach:
    """It stops short of items that wait to be judged by the user's filter, or to be copied."""
    values = {"user": user.id, "room": user.room}
    unjudged, uncopied, item, subscription = conn.execute(_REACH, values).one()
    bounds = unjudged and unjudged - 1, uncopied, item or 0
    return Reach(min(each for each in bounds if each is not None), subscription or 0)


def feeds_followed_after(conn: Connection, user: User, reach: Reach) -> set[int]:
    return set(conn.scalars(_FOLLOWED_AFTER, {"room": user.room, "after": reach.subscription}))


def feeds_followed_after_item(conn: Connection, user: User, reach: Reach, item: int) -> set[int]:
    """Of `feeds_followed_after`, those that were followed when that item was there already."""
    values = {"room": user.room, "after": reach.subscription, "item": item}
    return set(conn.scalars(_FOLLOWED_AFTER_ITEM, values))


def last_stored(conn: Connection, user: User) -> dict[int, int]:
    """When each of the user's feeds last had an item stored."""
    return dict(conn.execute(_LAST_STORED, {"room": user.room}).all())


def get(conn: Connection, token_id: int, scope: str) -> Sync | None:
    row = conn.execute(_OF_SCOPE, {"token": token_id, "scope": scope}).first()
    return _sync(row) if row else None


def of_token(conn: Connection, token_id: int) -> dict[str, Sync]:
    return {row.scope: _sync(row) for row in conn.execute(_OF_TOKEN, {"token": token_id})}


def save(conn: Connection, token_id: int, scope: str, sync: Sync) -> None:
    """Unless the token has just been revoked."""
    if conn.scalar(select(app_tokens.c.id).filter_by(id=token_id)):
        upsert(
            conn,
            app_syncs,
            token_id=token_id,
            scope=scope,
            item=sync.reach.item,
            subscription=sync.reach.subscription,
            since=sync.since,
            earlier_item=sync.earlier.item,
            earlier_subscription=sync.earlier.subscription,
        )


def _sync(row: Row[*tuple[int, ...]]) -> Sync:
    earlier = Reach(row.earlier_item, row.earlier_subscription)
    return Sync(Reach(row.item, row.subscription), row.since, earlier)
