"""A web user's filter for a feed, and which items it hides.

Items are judged in the order of their ids by `actions/own_filters.py`, and are hidden until then.
Hiding leaves an item's read mark alone, so ending a filter brings back what was unread.
"""

from collections.abc import Collection, Mapping

from msgspec import Struct
from sqlalchemy import BindParameter, ColumnElement, Connection, bindparam, func, select

from feedhost.store.engine.rows import among, insert_tuples, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.base import Id
from feedhost.store.schema.changes import history_copies
from feedhost.store.schema.feeds import feeds, items, seen_entries
from feedhost.store.schema.own_filters import hidden_items, own_filters
from feedhost.store.schema.readers import read_marks, reads, users
from feedhost.store.schema.rooms import subscriptions

_its, _hidden = own_filters.c, hidden_items.c


class OwnFilter(Struct, frozen=True):
    user_id: int
    feed_id: int
    query: str
    upto: int
    name: str  # of the subscription, like `title`
    title: str | None


def _hides(item_id: ColumnElement[int]) -> ColumnElement[bool]:
    """A condition on `own_filters`."""
    same = _hidden.user_id == _its.user_id, _hidden.feed_id == _its.feed_id
    failed = select(_hidden.item_id).where(*same, _hidden.item_id == item_id)
    return (item_id > _its.upto) | failed.correlate_except(hidden_items).exists()


def has_any(user_id: BindParameter[int]) -> ColumnElement[bool]:
    return select(_its.feed_id).where(_its.user_id == user_id).exists()


def is_shown(user_id: int | BindParameter[int]) -> ColumnElement[bool]:
    """A condition on `items`."""
    mine = _its.user_id == user_id, _its.feed_id == items.c.feed_id
    hiding = select(_its.feed_id).where(*mine, _hides(items.c.id))
    return ~hiding.correlate_except(own_filters).exists()


_mark = func.coalesce(read_marks.c.upto, 0)
_read = select(reads.c.item_id).where(
    reads.c.user_id == _its.user_id, reads.c.feed_id == _its.feed_id, reads.c.item_id == items.c.id
)
_HIDDEN_UNREAD = (
    select(_its.feed_id, func.count())
    .outerjoin_from(
        own_filters,
        read_marks,
        (read_marks.c.user_id == _its.user_id) & (read_marks.c.feed_id == _its.feed_id),
    )
    .join(items, (items.c.feed_id == _its.feed_id) & (items.c.id > _mark))
    .where(_its.user_id == bindparam("user", type_=Id), _hides(items.c.id), ~_read.exists())
    .group_by(_its.feed_id)
)
_LATER = select(seen_entries.c.item_id).where(
    seen_entries.c.feed_id == _its.feed_id, seen_entries.c.item_id > _its.upto
)
_BEHIND = (
    select(own_filters, subscriptions.c.name, func.coalesce(subscriptions.c.title, feeds.c.title))
    .join_from(own_filters, users)
    .join(feeds, feeds.c.id == _its.feed_id)
    .join(
        subscriptions,
        (subscriptions.c.room == users.c.room) & (subscriptions.c.feed_id == _its.feed_id),
    )
    .where(_LATER.exists(), _its.feed_id.not_in(select(history_copies.c.feed_id)))
)


def hidden_unread(conn: Connection, user_id: int) -> dict[int, int]:
    """How many unread items are hidden, for each feed that has any."""
    return dict(conn.execute(_HIDDEN_UNREAD, {"user": user_id}).all())


def count_shown(conn: Connection, user_id: int, by_feed: Mapping[int, list[int]]) -> int:
    """How many of these items no filter hides."""
    filtered = conn.scalars(select(_its.feed_id).filter_by(user_id=user_id)).all()
    judged = [item_id for feed_id in filtered for item_id in by_feed.get(feed_id, ())]
    hidden = select(func.count()).where(among(items.c.id, judged), ~is_shown(user_id))
    return sum(map(len, by_feed.values())) - (conn.scalar(hidden) or 0)


def query_of(conn: Connection, user_id: int, feed_id: int) -> str | None:
    return conn.scalar(select(_its.query).filter_by(user_id=user_id, feed_id=feed_id))


def set_query(conn: Connection, user_id: int, feed_id: int, query: str | None) -> None:
    if query is None:
        conn.execute(own_filters.delete().filter_by(user_id=user_id, feed_id=feed_id))
    elif query != query_of(conn, user_id, feed_id):
        upsert(conn, own_filters, user_id=user_id, feed_id=feed_id, query=query, upto=0)
    signal(conn, Topic.ITEMS)


def behind(conn: Connection) -> list[OwnFilter]:
    """Those with items to judge."""
    return [OwnFilter(*row) for row in conn.execute(_BEHIND)]


def unjudged(conn: Connection, which: OwnFilter, most: int) -> list[int]:
    """Ids, some perhaps of items that are no longer kept."""
    seen = seen_entries.c
    later = select(seen.item_id).where(seen.feed_id == which.feed_id, seen.item_id > which.upto)
    return list(conn.scalars(later.order_by(seen.item_id).limit(most)))


def record(conn: Connection, which: OwnFilter, upto: int, failed: Collection[int]) -> None:
    """Unless the filter was changed, or another daemon was quicker."""
    mine = {"user_id": which.user_id, "feed_id": which.feed_id}
    same = own_filters.update().filter_by(**mine, query=which.query, upto=which.upto)
    if not conn.execute(same.values(upto=upto)).rowcount:
        return
    judged = _hidden.item_id.between(which.upto + 1, upto)
    conn.execute(hidden_items.delete().filter_by(**mine).where(judged))
    kept = conn.scalars(select(items.c.id).where(items.c.id.in_(failed)))
    insert_tuples(conn, hidden_items, [(which.user_id, which.feed_id, each) for each in kept])
    signal(conn, Topic.ITEMS)
