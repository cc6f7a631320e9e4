"""Reads a stretch of a list of items in the order of their dates, without reading the rest.

SQLite goes through the list's feeds, and leaves each as soon as it has nothing near enough.
PostgreSQL has no such plan. It walks all items by date or else sorts the whole list, and either
can read a million rows. So it is made to walk a short way, and to sort only if that found too few.
"""

from collections.abc import Collection, Iterable
from enum import Enum, auto
from typing import TypeVar

from msgspec import Struct
from sqlalchemy import BigInteger, Connection, Select, bindparam, literal_column, select, tuple_

from feedhost.store.schema.feeds import items

Position = tuple[int, int]  # an item's date and id; lists run from the greatest down
S = TypeVar("S", Select[int, int], Select[int, int, int])

WALKED_ITEMS = 1000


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
    WALK = auto()
    SORT = auto()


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
        near = self._read(conn, _Plan.WALK, stretch, values | {"walked": WALKED_ITEMS})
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

        query = nearest_first(self._positions, by_index=plan is not _Plan.SORT)
        if plan is _Plan.WALK:
            near = nearest_first(select(items.c.id, items.c.feed_id, items.c.date))
            # Under the table's own name, so that it stands in for the table in every condition.
            query = query.add_cte(near.limit(bindparam("walked")).cte(items.name))
        return query.limit(bindparam("most"))
