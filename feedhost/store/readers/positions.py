"""Reads a stretch of a list of items in the order of their dates, without reading the rest.

SQLite goes through the list's feeds, and leaves each as soon as it has nothing near enough.
PostgreSQL has no such plan. It walks all items by date or else sorts the whole list, and either
can read a million rows. So it is first given only the nearest items, and the whole list only if
those had too few.
"""

from collections.abc import Collection, Iterable
from enum import Enum, auto
from typing import TypeVar

from msgspec import Struct
from sqlalchemy import (
    BigInteger,
    Connection,
    Select,
    bindparam,
    func,
    literal_column,
    select,
    tuple_,
)

from feedhost.store.engine.rows import among_given
from feedhost.store.schema.feeds import feeds, items

Position = tuple[int, int]  # an item's date and id; lists run from the greatest down
S = TypeVar("S", Select[int, int], Select[int, int, int])

WALKED_ITEMS = 1000
SPARE_ITEMS = 20  # for those that are read or hidden
FEW_FEEDS = 200  # they may have too small a share of all items for a walk to find theirs


class Stretch(Struct, frozen=True):
    """Up to `most` items of a list: from a position down, or else those just above it."""

    at: Position | None
    most: int
    above: bool = False

    def of(self, positions: Iterable[Position]) -> list[Position]:
        """Nearest first."""
        inside = {each for each in positions if not self.at or (each > self.at) == self.above}
        return sorted(inside, reverse=not self.above)[: self.most]


class _Plan(Enum):
    ANY = auto()
    WALK = auto()  # through the nearest items of all feeds
    SORT_NEAR = auto()  # the list's items as far as the date `far`
    SORT = auto()


_date, _at = items.c.date, bindparam("at_date", type_=BigInteger)
_NTH = select(_date).where(items.c.feed_id == feeds.c.id).offset(bindparam("n")).limit(1)
# The nearest date by which one of the feeds has had `n` items, below a date and above it.
_FAR_BELOW, _FAR_ABOVE = (
    select(nearest(nth.scalar_subquery())).select_from(feeds).where(among_given(feeds.c.id))
    for nearest, nth in (
        (func.max, _NTH.where(_date <= _at).order_by(_date.desc())),
        (func.min, _NTH.where(_date >= _at).order_by(_date)),
    )
)
_END_OF_TIME = 2**62


class ItemList:
    def __init__(self, positions: Select[int, int]) -> None:
        """`positions` selects the date and id of all its items, perhaps of the feeds `ids`."""
        self._positions = positions
        self._built: dict[tuple[_Plan, bool, bool], Select[int, int]] = {}

    def of_feeds(
        self, conn: Connection, feed_ids: Collection[int], stretch: Stretch, **values: object
    ) -> list[Position]:
        values["ids"] = list(feed_ids)
        if conn.dialect.name == "sqlite" or len(feed_ids) <= 1:
            return self._read(conn, _Plan.ANY, stretch, values)
        near = []
        if len(feed_ids) > FEW_FEEDS:
            near = self._read(conn, _Plan.WALK, stretch, values | {"walked": WALKED_ITEMS})
        elif (far := _far_date(conn, feed_ids, stretch)) is not None:
            near = self._read(conn, _Plan.SORT_NEAR, stretch, values | {"far": far})
        return near if len(near) == stretch.most else self._read(conn, _Plan.SORT, stretch, values)

    def of_few(self, conn: Connection, stretch: Stretch, **values: object) -> list[Position]:
        """For a list that is short enough to sort."""
        return self._read(conn, _Plan.SORT, stretch, values)

    def _read(
        self, conn: Connection, plan: _Plan, stretch: Stretch, values: dict[str, object]
    ) -> list[Position]:
        kind = plan, stretch.at is not None, stretch.at is not None and stretch.above
        if kind not in self._built:
            self._built[kind] = self._build(*kind)
        at_date, at_id = stretch.at or (0, 0)
        values = values | {"most": stretch.most, "at_date": at_date, "at_id": at_id}
        return [(date, item_id) for date, item_id in conn.execute(self._built[kind], values)]

    def _build(self, plan: _Plan, has_start: bool, above: bool) -> Select[int, int]:
        def nearest_first(query: S, by_index: bool = True) -> S:
            position = tuple_(items.c.date, items.c.id)
            at = tuple_(*(bindparam(name, type_=BigInteger) for name in ("at_date", "at_id")))
            if has_start:
                query = query.where(position > at if above else position <= at)
            keys = items.c.date if by_index else items.c.date + literal_column("0"), items.c.id
            return query.order_by(*(key if above else key.desc() for key in keys))

        query = nearest_first(self._positions, by_index=plan in (_Plan.ANY, _Plan.WALK))
        if plan is _Plan.SORT_NEAR:
            query = query.where(_date <= bindparam("far") if above else _date >= bindparam("far"))
        if plan is _Plan.WALK:
            near = nearest_first(select(items.c.id, items.c.feed_id, items.c.date))
            # Under the table's own name, so that it stands in for the table in every condition.
            query = query.add_cte(near.limit(bindparam("walked")).cte(items.name))
        return query.limit(bindparam("most"))


def _far_date(conn: Connection, feed_ids: Collection[int], stretch: Stretch) -> int | None:
    start = stretch.at[0] if stretch.at else _END_OF_TIME
    query = _FAR_ABOVE if stretch.at and stretch.above else _FAR_BELOW
    values = {"ids": list(feed_ids), "at_date": start, "n": stretch.most + SPARE_ITEMS}
    far: int | None = conn.scalar(query, values)
    return far
