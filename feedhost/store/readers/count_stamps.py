"""Tells in one short query whether a user's counts may have changed, without counting."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, bindparam, func, select
from xxhash import xxh3_64_intdigest

from feedhost.store.readers.users import User
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import items
from feedhost.store.schema.own_filters import own_filters
from feedhost.store.schema.readers import flags, read_marks, reads
from feedhost.store.schema.rooms import subscriptions


def _sum(table: Table, column: str, *where: ColumnElement[bool]) -> Any:
    return select(func.sum(table.c[column])).where(*where).scalar_subquery()


_USER = bindparam("user", type_=Id)
_FOLLOWED = subscriptions.c.room == bindparam("room")
_STAMP = select(
    select(items.c.id)
    .where(
        items.c.id > bindparam("last"),
        # By id, which reads only the newest items, and not by feed.
        select(subscriptions.c.feed_id)
        .where(_FOLLOWED, subscriptions.c.feed_id == items.c.feed_id + 0)
        .exists(),
    )
    .exists(),
    _sum(read_marks, "upto", read_marks.c.user_id == _USER),
    _sum(reads, "item_id", reads.c.user_id == _USER),
    _sum(flags, "item_id", flags.c.user_id == _USER, flags.c.removed_at.is_(None)),
    _sum(own_filters, "upto", own_filters.c.user_id == _USER),
    _sum(subscriptions, "feed_id", _FOLLOWED),
)


def stamp(conn: Connection, user: User, last: int) -> tuple[bool, int]:
    """Whether their feeds have items after `last`, and a hash of their marks and feeds."""
    values = {"user": user.id, "room": user.room, "last": last}
    has_new, *sums = conn.execute(_STAMP, values).one()
    return has_new, xxh3_64_intdigest(repr(sums).encode())
