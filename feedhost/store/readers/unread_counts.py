"""A user's feeds with their unread counts, without counting every item for every page."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import accumulate
from operator import attrgetter
from typing import Any

from msgspec import Struct, msgpack
from msgspec.structs import replace
from sqlalchemy import (
    ColumnElement,
    Connection,
    Function,
    Text,
    bindparam,
    case,
    cast,
    func,
    select,
)
from xxhash import xxh3_128_digest

from feedhost.config.duration import DAY
from feedhost.room import MIX_SCHEME
from feedhost.store.content import item_counters
from feedhost.store.engine.rows import among
from feedhost.store.readers import own_filters, read_state
from feedhost.store.readers.read_state import Position, Stretch
from feedhost.store.readers.users import User
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.readers import read_marks, reads
from feedhost.store.schema.rooms import subscriptions

MOST_REMEMBERED = 100_000
MOST_FOLLOWED = 20_000  # feeds that are remembered, over all users
MANY_UNREAD = 1000  # above which a page is first looked for among the items nearby
NEARBY = 40  # items of all feeds that may be passed over there
_BETWEEN = "\x1f"


class FollowedFeed(Struct, frozen=True, gc=False, cache_hash=True):
    feed_id: int
    title: str
    folder: str | None
    failing: bool
    unread: int
    newest: int  # no unread item has a later date
    other_folders: str | None = None


_USER = bindparam("user", type_=Id)
_TITLE = func.coalesce(subscriptions.c.title, feeds.c.title, subscriptions.c.name)
_IS_FAILING = feeds.c.failures > 0
_SUBSCRIBED = select().select_from(subscriptions.join(feeds))
_SUBSCRIBED = _SUBSCRIBED.where(subscriptions.c.room == bindparam("room"))
_FOLLOWED = _SUBSCRIBED.add_columns(
    feeds.c.id, _TITLE, subscriptions.c.folder, _IS_FAILING, subscriptions.c.other_folders
).where(~feeds.c.url.startswith(MIX_SCHEME))


def _listed(values: ColumnElement[Any]) -> Function[str]:
    """As one text, without the nulls."""
    return func.aggregate_strings(cast(values, Text), _BETWEEN)


def _of_feed(feed_id: ColumnElement[int], value: ColumnElement[Any]) -> ColumnElement[str]:
    return cast(feed_id, Text) + _BETWEEN + cast(value, Text)


def _by_feed(text: str | None) -> dict[int, int]:
    numbers = [*map(int, text.split(_BETWEEN))] if text else []
    return dict(zip(numbers[::2], numbers[1::2], strict=True))


_READ_SINGLY = (
    select(reads.c.feed_id, func.count().label("items"))
    .where(reads.c.user_id == _USER)
    .group_by(reads.c.feed_id)
    .subquery()
)
# All of that and what is read as one row of texts, which is far less work than fetching it.
_OUTLINE = _SUBSCRIBED.add_columns(
    item_counters.LAST_ID,
    item_counters.OTHER_CHANGES,
    select(_listed(_of_feed(read_marks.c.feed_id, read_marks.c.upto)))
    .where(read_marks.c.user_id == _USER)
    .scalar_subquery(),
    select(_listed(_of_feed(*_READ_SINGLY.c))).scalar_subquery(),
    own_filters.has_any(_USER),
    _listed(feeds.c.id),
    _listed(_TITLE),
    _listed(func.coalesce(subscriptions.c.folder, "")),
    _listed(case((_IS_FAILING, feeds.c.id))),
    _listed(_of_feed(feeds.c.id, subscriptions.c.other_folders)),
)
_BY_DATE = select(
    items.c.date,
    items.c.id,
    items.c.feed_id,
    read_state.is_unread(_USER) & own_filters.is_shown(_USER),
).limit(bindparam("most"))
_FROM_TOP = _BY_DATE.order_by(items.c.date.desc(), items.c.id.desc())
_DOWNWARDS = _FROM_TOP.where(items.c.date <= bindparam("date"))
_UPWARDS = _BY_DATE.order_by(*items.c["date", "id"]).where(items.c.date >= bindparam("date"))
_GROWN = select(items.c.feed_id).where(items.c.id > bindparam("last"))
_COUNT_ABOVE = (
    select(read_state.MARKS.c.id, func.count(), func.max(items.c.date))
    .select_from(read_state.ABOVE_MARKS)
    .group_by(read_state.MARKS.c.id)
)
_Above = dict[tuple[int, int], tuple[int, int]]  # by feed and mark: a count and the latest date


class _Counted(Struct, frozen=True):
    """A user's feeds, and all that they were worked out from."""

    outline: bytes  # a hash of their ids, titles, folders and failures
    marks_text: str | None  # None until it is read
    marks: dict[int, int]  # by feed
    above: _Above  # the very one, which is replaced when items come or go
    less: Counter[int]  # by feed: the items above its mark that are read or hidden
    feeds: list[FollowedFeed]


class UnreadCounts:
    """Remembers what each feed has above a mark, and users' feeds. Threads may share it.

    Nothing has to tell it of a change: each call checks what it remembers against the database.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._above: _Above = {}
        self._last_id = self._changes = 0
        self._counted: dict[int, _Counted] = {}  # by user, the last to ask last

    def of(self, conn: Connection, user: User) -> list[FollowedFeed]:
        """By title. The list may be given again, so it must not be changed."""
        values = {"room": user.room, "user": user.id}
        row = conn.execute(_OUTLINE, values).one()
        last_id, changes, marks_text, read_singly, has_filters, *described = row
        outline = xxh3_128_digest(msgpack.encode(described))
        less = Counter(_by_feed(read_singly))
        if has_filters:
            less.update(own_filters.hidden_unread(conn, user.id))
        old = self._counted.get(user.id)
        if not old or old.outline != outline:
            old = _Counted(outline, None, {}, {}, less, _uncounted(conn, values))
        marks, changed = old.marks, {feed_id for feed_id, _ in less.items() ^ old.less.items()}
        if (marks_text := marks_text or "") != old.marks_text:
            stored = _by_feed(marks_text)
            marks = {each.feed_id: stored.get(each.feed_id, 0) for each in old.feeds}
            changed.update([feed_id for feed_id, _ in marks.items() - old.marks.items()])
        with self._lock:
            above = self._current(conn, last_id, changes)
            if above is not old.above:
                changed = set(marks)
            if missing := {
                each: marks[each]
                for each in changed & marks.keys()
                if (each, marks[each]) not in above
            }:
                found = _count_above(conn, user, missing)
                above |= {key: found.get(key[0], (0, 0)) for key in missing.items()}

        def recounted(feed: FollowedFeed) -> FollowedFeed:
            count, newest = above[feed.feed_id, marks[feed.feed_id]]
            unread = count - less.get(feed.feed_id, 0)
            is_same = unread == feed.unread and newest == feed.newest
            return feed if is_same else replace(feed, unread=unread, newest=newest)

        followed = old.feeds
        if changed:
            followed = [recounted(each) if each.feed_id in changed else each for each in followed]
        self._keep(user.id, _Counted(outline, marks_text, marks, above, less, followed))
        return followed

    def _keep(self, user_id: int, counted: _Counted) -> None:
        with self._lock:
            self._counted.pop(user_id, None)
            self._counted[user_id] = counted
            while sum([len(each.feeds) + 50 for each in self._counted.values()]) > MOST_FOLLOWED:
                del self._counted[next(iter(self._counted))]

    def _current(self, conn: Connection, last_id: int, changes: int) -> _Above:
        """The counts that still hold in this transaction."""
        if last_id < self._last_id or changes < self._changes:
            return {}  # it began before one that has been here already
        if changes > self._changes or len(self._above) + last_id - self._last_id > MOST_REMEMBERED:
            self._above = {}  # nothing says which feeds changed
        elif last_id > self._last_id and self._above:
            grown = set(conn.scalars(_GROWN, {"last": self._last_id}).all())
            self._above = {key: n for key, n in self._above.items() if key[0] not in grown}
        self._last_id, self._changes = last_id, changes
        return self._above


def _uncounted(conn: Connection, values: dict[str, object]) -> list[FollowedFeed]:
    rows = conn.execute(_FOLLOWED, values).all()
    followed = [
        FollowedFeed(feed_id, title, folder, bool(failing), 0, 0, others)
        for feed_id, title, folder, failing, others in rows
    ]
    return sorted(followed, key=lambda each: each.title.casefold())


def _count_above(
    conn: Connection, user: User, feed_ids: Collection[int]
) -> dict[int, tuple[int, int]]:
    rows = conn.execute(_COUNT_ABOVE, {"user": user.id, "ids": list(feed_ids)})
    return {feed_id: (count, newest) for feed_id, count, newest in rows}


def newest_unread(
    conn: Connection, user_id: int, followed: Iterable[FollowedFeed], stretch: Stretch
) -> list[Position]:
    """Asks the feeds with the latest news first, which mostly spares it all the others."""
    fresh = [each for each in followed if each.unread]
    if any(total > MANY_UNREAD for total in accumulate(each.unread for each in fresh)):
        near = _unread_nearby(conn, user_id, {each.feed_id for each in fresh}, stretch)
        if len(near) == stretch.most:
            return near
    fresh.sort(key=attrgetter("newest"), reverse=True)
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


def _unread_nearby(
    conn: Connection, user_id: int, feed_ids: Collection[int], stretch: Stretch
) -> list[Position]:
    """Those among the next few items of all feeds. Where most are unread, they fill a page."""
    query = _FROM_TOP if not stretch.at else _UPWARDS if stretch.above else _DOWNWARDS
    values = {"user": user_id, "most": stretch.most + NEARBY, "date": stretch.at and stretch.at[0]}
    found: list[Position] = []
    with conn.execute(query, values) as result:
        # SQLite works out only the rows that are fetched.
        while len(found) < stretch.most and (rows := result.fetchmany(stretch.most + 2)):
            more = [
                (date, item) for date, item, feed, is_new in rows if is_new and feed in feed_ids
            ]
            found = stretch.of(found + more)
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
