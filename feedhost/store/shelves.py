"""A user's feeds with their unread counts, without counting every item for every page."""

import threading
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from feedhost.config.duration import DAY
from feedhost.store import readings
from feedhost.store.rows import among
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.users import User

MOST_REMEMBERED = 100_000


class Shelved(NamedTuple):
    feed_id: int
    title: str
    folder: str | None
    failing: bool
    unread: int


class Shelves:
    """Remembers how many items each feed has above a mark. Safe to use from several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._above: dict[tuple[int, int], int] = {}  # by feed and mark
        self._last_id = 0
        self._total = 0
        self._doubtful = True

    def items_changed(self) -> None:
        self._doubtful = True

    def of(self, conn: Connection, user: User) -> list[Shelved]:
        """By title."""
        rows = conn.execute(
            select(
                subscriptions.c.feed_id,
                readings.mark_of(user.id, subscriptions.c.feed_id),
                func.coalesce(feeds.c.title, subscriptions.c.name),
                subscriptions.c.folder,
                feeds.c.failures,
            )
            .join_from(subscriptions, feeds)
            .where(subscriptions.c.room == user.room)
        ).all()
        read = readings.read_singly(conn, user.id)
        with self._lock:
            above = self._current(conn)
            if missing := {feed: mark for feed, mark, _, _, _ in rows if (feed, mark) not in above}:
                counts = _count_above(conn, user, missing)
                above |= {(feed, mark): counts.get(feed, 0) for feed, mark in missing.items()}
            shelf = [
                Shelved(feed, title, folder, failures > 0, above[feed, mark] - read.get(feed, 0))
                for feed, mark, title, folder, failures in rows
            ]
        return sorted(shelf, key=lambda each: each.title.casefold())

    def _current(self, conn: Connection) -> dict[tuple[int, int], int]:
        """The counts that still hold in this transaction."""
        last_id = readings.last_item_id(conn)
        if last_id < self._last_id:  # it began before one that has been here already
            return {}
        if self._doubtful or last_id > self._last_id:
            self._doubtful = False
            total = conn.scalar(select(func.count()).select_from(items)) or 0
            newer = select(items.c.feed_id).where(items.c.id > self._last_id)
            few = self._above and last_id - self._last_id < MOST_REMEMBERED
            grown = conn.scalars(newer).all() if few else []
            if total == self._total + len(grown) and len(self._above) < MOST_REMEMBERED:
                changed = set(grown)
                self._above = {key: n for key, n in self._above.items() if key[0] not in changed}
            else:  # some were removed, and nothing says whose
                self._above = {}
            self._last_id, self._total = last_id, total
        return self._above


def _count_above(conn: Connection, user: User, feed_ids: Collection[int]) -> dict[int, int]:
    marks = readings.marks_of(user.id, feed_ids)
    above = select(func.count()).where(readings.is_above(marks))
    return dict(conn.execute(select(marks.c.id, above.scalar_subquery())).all())


def activity(
    conn: Connection, feed_ids: Collection[int], now: float, days: int
) -> dict[int, list[int]]:
    """How many items each feed has for each of the last days, today last."""
    start = int(now) + 1 - days * DAY
    recent = select(items.c.feed_id, items.c.date).where(
        among(items.c.feed_id, feed_ids), items.c.date.between(start, int(now))
    )
    counts = {feed_id: [0] * days for feed_id in feed_ids}
    for feed_id, date in conn.execute(recent):
        counts[feed_id][(date - start) // DAY] += 1
    return counts
