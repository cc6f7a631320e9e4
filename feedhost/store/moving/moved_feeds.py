"""The feeds that a user had in another reader."""

from collections.abc import Collection, Mapping

from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.store.engine.rows import among_given, columns, insert
from feedhost.store.schema.moving import moved_feeds as table
from feedhost.store.schema.moving import moved_items
from feedhost.store.schema.readers import users
from feedhost.store.schema.rooms import subscriptions


class MovedFeed(Struct, frozen=True):
    """See store/schema/moving.py."""

    id: int
    user_id: int
    key: int
    added: bool
    feed_id: int | None
    copies_id: int | None
    awaited_until: float | None
    read_before: int | None
    marked_before: int | None


_ALL = select(*columns(table, MovedFeed))
# A flag opens an item to its user, so none is set in a feed that they no longer follow.
_FOLLOWED = _ALL.join_from(table, users).join(
    subscriptions,
    (subscriptions.c.room == users.c.room) & (subscriptions.c.feed_id == table.c.feed_id),
)
_AWAITED = _FOLLOWED.where(among_given(table.c.feed_id), table.c.awaited_until.is_not(None))


def of_user(conn: Connection, user_id: int) -> dict[int, MovedFeed]:
    """By key."""
    return {row.key: MovedFeed(*row) for row in conn.execute(_ALL.filter_by(user_id=user_id))}


def ensure(conn: Connection, user_id: int, added: Mapping[int, bool]) -> list[MovedFeed]:
    """`added` is by key, and counts only for a feed that is not known yet."""
    rows = [{"user_id": user_id, "key": key, "added": new} for key, new in added.items()]
    conn.execute(insert(conn, table).on_conflict_do_nothing(), rows)
    these = _ALL.where(table.c.user_id == user_id, table.c.key.in_(added))
    return [MovedFeed(*row) for row in conn.execute(these)]


def change(conn: Connection, moved_id: int, **values: object) -> None:
    conn.execute(table.update().where(table.c.id == moved_id), values)


def follow_subscriptions(conn: Connection, old_id: int, new_id: int) -> None:
    """Some subscriptions have gone to a new feed, where their items are paired anew."""
    rooms = select(subscriptions.c.room).where(subscriptions.c.feed_id == new_id)
    theirs = table.c.user_id.in_(select(users.c.id).where(users.c.room.in_(rooms)))
    moving = table.update().where(table.c.feed_id == old_id, theirs).values(feed_id=new_id)
    if ids := conn.scalars(moving.returning(table.c.id)).all():
        paired = moved_items.update().where(moved_items.c.moved_feed_id.in_(ids))
        conn.execute(paired.values(item_id=None))


def is_followed(conn: Connection, moved_id: int) -> bool:
    return conn.execute(_FOLLOWED.where(table.c.id == moved_id)).first() is not None


def awaited(conn: Connection, feed_ids: Collection[int]) -> list[MovedFeed]:
    return [MovedFeed(*row) for row in conn.execute(_AWAITED, {"ids": list(feed_ids)})]
