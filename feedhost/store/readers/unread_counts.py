"""A user's feeds with their unread counts, without counting every item for every page."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import filterfalse
from operator import attrgetter

from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, select

from feedhost.config.duration import DAY
from feedhost.room import MIX_SCHEME
from feedhost.store.engine.rows import among
from feedhost.store.readers import own_filters, read_state
from feedhost.store.readers.read_state import Position, Stretch
from feedhost.store.readers.users import User
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.readers import read_marks
from feedhost.store.schema.rooms import subscriptions

MOST_REMEMBERED = 100_000


class FollowedFeed(Struct, frozen=True, gc=False):
    feed_id: int
    title: str
    folder: str | None
    failing: bool
    unread: int
    newest: int  # no unread item has a later date
    other_folders: str | None = None


_FOLLOWED = (
    select(
        subscriptions.c.feed_id,
        func.coalesce(read_marks.c.upto, 0),
        func.coalesce(subscriptions.c.title, feeds.c.title, subscriptions.c.name),
        subscriptions.c.folder,
        feeds.c.failures,
        subscriptions.c.other_folders,
    )
    .join_from(subscriptions, feeds)
    .outerjoin(
        read_marks,
        (read_marks.c.user_id == bindparam("user")) & (read_marks.c.feed_id == feeds.c.id),
    )
    .where(subscriptions.c.room == bindparam("room"), ~feeds.c.url.startswith(MIX_SCHEME))
)
_COUNT_ABOVE = (
    select(read_state.MARKS.c.id, func.count(), func.max(items.c.date))
    .select_from(read_state.ABOVE_MARKS)
    .group_by(read_state.MARKS.c.id)
)
_Above = dict[tuple[int, int], tuple[int, int]]  # by feed and mark: a count and the latest date


class UnreadCounts:
    """Remembers what each feed has above a mark. Threads may share it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._above: _Above = {}
        self._last_id = 0
        self._total = 0
        self._doubtful = True

    def items_changed(self) -> None:
        self._doubtful = True

    def of(self, conn: Connection, user: User) -> list[FollowedFeed]:
        """By title."""
        rows = conn.execute(_FOLLOWED, {"room": user.room, "user": user.id}).all()
        read_or_hidden = Counter(read_state.read_singly(conn, user.id))
        read_or_hidden.update(own_filters.hidden_unread(conn, user.id))
        less = read_or_hidden.get
        keys = [row[:2] for row in rows]
        with self._lock:
            above = self._current(conn)
            if missing := dict(filterfalse(above.__contains__, keys)):
                found = _count_above(conn, user, missing)
                above |= {key: found.get(key[0], (0, 0)) for key in missing.items()}
            counts = [above[key] for key in keys]
        followed = [
            FollowedFeed(feed, title, folder, failures > 0, count - less(feed, 0), newest, others)
            for (feed, _, title, folder, failures, others), (count, newest) in zip(
                rows, counts, strict=True
            )
        ]
        return sorted(followed, key=lambda each: each.title.casefold())

    def _current(self, conn: Connection) -> _Above:
        """The counts that still hold in this transaction."""
        last_id = read_state.last_item_id(conn)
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


def _count_above(
    conn: Connection, user: User, feed_ids: Collection[int]
) -> dict[int, tuple[int, int]]:
    rows = conn.execute(_COUNT_ABOVE, {"user": user.id, "ids": list(feed_ids)})
    return {feed_id: (count, newest) for feed_id, count, newest in rows}


def newest_unread(
    conn: Connection, user_id: int, followed: Iterable[FollowedFeed], stretch: Stretch
) -> list[Position]:
    """Asks the feeds with the latest news first, which mostly spares it all the others."""
    fresh = sorted(
        (each for each in followed if each.unread), key=attrgetter("newest"), reverse=True
    )
    if stretch.at and stretch.above:
        later = [each.feed_id for each in fresh if each.newest >= stretch.at[0]]
        return read_state.newest_unread(conn, user_id, later, stretch)
    first = [each.feed_id for each in fresh[: 2 * stretch.most]]
    found = read_state.newest_unread(conn, user_id, first, stretch)
    is_short = len(found) < stretch.most
    rivals = [each.feed_id for each in fresh if is_short or each.newest >= found[-1][0]]
    if len(rivals) > len(first):
        found = read_state.newest_unread(conn, user_id, rivals, stretch)
    return found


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
