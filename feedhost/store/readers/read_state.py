"""What each user has read and flagged, and the searches that they saved."""

from collections.abc import Collection, Sequence

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Connection,
    and_,
    bindparam,
    case,
    func,
    literal,
    select,
)

from feedhost.config.duration import DAY
from feedhost.store.engine.rows import among, among_given, insert, upsert
from feedhost.store.readers.own_filters import is_shown
from feedhost.store.readers.positions import ItemList
from feedhost.store.readers.positions import Position as Position
from feedhost.store.readers.positions import Stretch as Stretch
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import counters, feeds, items
from feedhost.store.schema.readers import flags, read_marks, reads, searches

Who = int | BindParameter[int]  # a user's id

UNDO_SECONDS = DAY  # for which an item that was unflagged can be opened and flagged again
ROWS_PER_STEP = 5000  # of `reads`, that one transaction adds or deletes


def mark_of(user_id: Who, feed_id: ColumnElement[int]) -> ColumnElement[int]:
    mine = read_marks.c.user_id == user_id, read_marks.c.feed_id == feed_id
    return func.coalesce(select(read_marks.c.upto).where(*mine).scalar_subquery(), 0)


def is_unread(user_id: Who) -> ColumnElement[bool]:
    """A condition on `items`."""
    return and_(items.c.id > mark_of(user_id, items.c.feed_id), ~_read_singly(user_id))


def is_flagged(user_id: Who) -> ColumnElement[bool]:
    """A condition on `items`."""
    return items.c.id.in_(select(flags.c.item_id).where(_flags_of(user_id)))


def _flags_of(user_id: Who) -> ColumnElement[bool]:
    return (flags.c.user_id == user_id) & flags.c.removed_at.is_(None)


def _read_singly(user_id: Who) -> ColumnElement[bool]:
    same = reads.c.feed_id == items.c.feed_id, reads.c.item_id == items.c.id
    return select(reads.c.item_id).where(reads.c.user_id == user_id, *same).exists()


# Built once, for they take longer to build than to run.
_USER = bindparam("user", type_=Id)
_LAST_ITEM_ID = select(counters.c.value).where(counters.c.name == "items")
_COVERED = and_(
    reads.c.user_id == _USER,
    reads.c.feed_id.in_(bindparam("feeds", expanding=True)),
    reads.c.item_id <= bindparam("upto"),
)
_NTH_COVERED = (
    select(reads.c.item_id)
    .where(_COVERED)
    .order_by(reads.c.item_id)
    .offset(bindparam("n"))
    .limit(1)
)
_DELETE_COVERED = reads.delete().where(_COVERED)
# The `id` and `mark` of the feeds `ids`. Joined to items, a mark is looked up once, not for each.
MARKS = (
    select(feeds.c.id, func.coalesce(read_marks.c.upto, 0).label("mark"))
    .outerjoin(read_marks, (read_marks.c.user_id == _USER) & (read_marks.c.feed_id == feeds.c.id))
    .where(among_given(feeds.c.id))
    .subquery()
)
ABOVE_MARKS = MARKS.join(items, (items.c.feed_id == MARKS.c.id) & (items.c.id > MARKS.c.mark))
_STATES = select(items.c.id, is_unread(_USER), is_flagged(_USER)).where(among_given(items.c.id))
_POSITIONS = select(items.c.date, items.c.id)
_NEWEST = ItemList(_POSITIONS.where(among_given(items.c.feed_id)))
_NEWEST_SHOWN = ItemList(_POSITIONS.where(among_given(items.c.feed_id), is_shown(_USER)))
_NEWEST_UNREAD = ItemList(
    _POSITIONS.select_from(ABOVE_MARKS).where(~_read_singly(_USER), is_shown(_USER))
)
_NEWEST_FLAGGED = ItemList(_POSITIONS.where(is_flagged(_USER)))
_COUNT_NEW = select(func.count()).where(
    items.c.id > bindparam("last"), among_given(items.c.feed_id + 0), is_shown(_USER)
)
_COUNT_NEW_UNREAD = _COUNT_NEW.where(is_unread(_USER))
_ALL_UNREAD = (
    select(items.c.feed_id, items.c.id)
    .select_from(ABOVE_MARKS)
    .where(items.c.id <= bindparam("upto"), ~_read_singly(_USER))
)
_COUNT_FLAGS = select(func.count()).where(_flags_of(_USER))
_FEEDS_OF_FLAGS = select(feeds.c.id, feeds.c.title).where(
    feeds.c.id.in_(select(items.c.feed_id).where(is_flagged(_USER)))
)
_SEARCHES = select(searches.c.query).where(searches.c.user_id == _USER).order_by(searches.c.id)
_UNREAD = select(items.c.id).where(items.c.feed_id == bindparam("feed"), is_unread(_USER))
_ADD_READ = reads.insert().from_select(
    ["item_id", "feed_id", "user_id"],
    _UNREAD.add_columns(items.c.feed_id, _USER).where(items.c.id == bindparam("item")),
)
_UNREAD_BEFORE = _UNREAD.where(items.c.id + 0 < bindparam("item")).limit(1)
_UNREAD_AFTER = _UNREAD.with_only_columns(func.min(items.c.id + 0)).where(
    items.c.id + 0 > bindparam("item")
)


def last_item_id(conn: Connection) -> int:
    return conn.scalar(_LAST_ITEM_ID) or 0


def states(conn: Connection, user_id: int, ids: Collection[int]) -> dict[int, tuple[bool, bool]]:
    """Whether each item is unread, and whether it is flagged."""
    rows = conn.execute(_STATES, {"user": user_id, "ids": list(ids)}).all()
    return {item_id: (unread, flagged) for item_id, unread, flagged in rows}


def newest(conn: Connection, feed_ids: Collection[int], stretch: Stretch) -> list[Position]:
    return _NEWEST.of_feeds(conn, feed_ids, stretch)


def newest_shown(
    conn: Connection, user_id: int, feed_ids: Collection[int], stretch: Stretch
) -> list[Position]:
    return _NEWEST_SHOWN.of_feeds(conn, feed_ids, stretch, user=user_id)


def newest_unread(
    conn: Connection, user_id: int, feed_ids: Collection[int], stretch: Stretch
) -> list[Position]:
    return _NEWEST_UNREAD.of_feeds(conn, feed_ids, stretch, user=user_id)


def newest_flagged(conn: Connection, user_id: int, stretch: Stretch) -> list[Position]:
    return _NEWEST_FLAGGED.of_few(conn, stretch, user=user_id)


def count_new(
    conn: Connection, user_id: int, feed_ids: Collection[int], last: int, *, only_unread: bool
) -> int:
    """How many items these feeds have had since the item `last` was stored."""
    query = _COUNT_NEW_UNREAD if only_unread else _COUNT_NEW
    return conn.scalar(query, {"user": user_id, "ids": list(feed_ids), "last": last}) or 0


def unread_by_feed(
    conn: Connection, user_id: int, feed_ids: Collection[int], upto: int
) -> dict[int, list[int]]:
    found: dict[int, list[int]] = {}
    values = {"user": user_id, "ids": list(feed_ids), "upto": upto}
    for feed_id, item_id in conn.execute(_ALL_UNREAD, values):
        found.setdefault(feed_id, []).append(item_id)
    return found


def count_flags(conn: Connection, user_id: int) -> int:
    return conn.scalar(_COUNT_FLAGS, {"user": user_id}) or 0


def feeds_of_flags(conn: Connection, user_id: int) -> dict[int, str | None]:
    """The title of each feed in which the user has flagged something."""
    return dict(conn.execute(_FEEDS_OF_FLAGS, {"user": user_id}).all())


def set_flag(conn: Connection, user_id: int, item_id: int, flagged: bool, now: float) -> None:
    conn.execute(flags.delete().where(flags.c.user_id == user_id, past_undoing(now)))
    if flagged:
        upsert(conn, flags, user_id=user_id, item_id=item_id, removed_at=None)
    else:
        this = flags.update().where(_flags_of(user_id), flags.c.item_id == item_id)
        conn.execute(this.values(removed_at=now))


def was_just_unflagged(conn: Connection, user_id: int, item_id: int, now: float) -> bool:
    this = select(flags.c.item_id).where(flags.c.user_id == user_id, flags.c.item_id == item_id)
    return conn.scalar(this.where(~past_undoing(now))) is not None


def past_undoing(now: float) -> ColumnElement[bool]:
    """A condition on `flags`. It is NULL, as its negation is, for a flag that is still set."""
    return flags.c.removed_at < now - UNDO_SECONDS


def mark_read(conn: Connection, user_id: int, feed_id: int, item_id: int) -> None:
    this = {"user": user_id, "feed": feed_id, "item": item_id}
    if not conn.scalar(_UNREAD_BEFORE, this):
        # The mark moves up over all that is read, so that `reads` stays small.
        following = conn.scalar(_UNREAD_AFTER, this)
        upto = following - 1 if following else last_item_id(conn)
        if mark_all_read(conn, user_id, [feed_id], upto):
            return
    conn.execute(_ADD_READ, this)


def mark_unread(conn: Connection, user_id: int, feed_id: int, item_id: int) -> bool:
    """Returns whether it is done. Until then a call only lowers the mark, which no user sees."""
    mine = reads.c.user_id == user_id, reads.c.feed_id == feed_id
    conn.execute(reads.delete().where(*mine, reads.c.item_id == item_id))
    mark = conn.scalar(select(mark_of(user_id, literal(feed_id, Id)))) or 0
    if item_id > mark:
        return True
    later = select(literal(user_id, Id), items.c.feed_id, items.c.id).where(
        items.c.feed_id == feed_id, items.c.id.between(item_id + 1, mark)
    )
    downwards = later.with_only_columns(items.c.id).order_by(items.c.id.desc())
    stop = conn.scalar(downwards.offset(ROWS_PER_STEP).limit(1))
    upto = stop or item_id - 1
    uncovered = later.where(items.c.id > upto)
    conn.execute(reads.insert().from_select(["user_id", "feed_id", "item_id"], uncovered))
    upsert(conn, read_marks, user_id=user_id, feed_id=feed_id, upto=upto)
    return stop is None


def mark_many_unread(conn: Connection, user_id: int, feed_id: int, ids: Collection[int]) -> bool:
    """Returns whether it is done; if not, call it again."""
    if not mark_unread(conn, user_id, feed_id, min(ids)):
        return False
    mine = reads.c.user_id == user_id, reads.c.feed_id == feed_id
    conn.execute(reads.delete().where(*mine, among(reads.c.item_id, ids)))
    return True


def mark_all_read(conn: Connection, user_id: int, feed_ids: Collection[int], upto: int) -> bool:
    """Returns whether it is done; if not, call it again.

    Items stored after `upto` stay unread, for the user has not been shown them.
    """
    if not feed_ids:
        return True
    mine = {"user": user_id, "feeds": list(feed_ids)}
    stop = conn.scalar(_NTH_COVERED, mine | {"upto": upto, "n": ROWS_PER_STEP})
    upto = stop or min(upto, last_item_id(conn))
    higher = case((read_marks.c.upto > upto, read_marks.c.upto), else_=upto)
    conn.execute(
        insert(conn, read_marks).on_conflict_do_update(
            ["user_id", "feed_id"], set_={"upto": higher}
        ),
        [{"user_id": user_id, "feed_id": feed_id, "upto": upto} for feed_id in feed_ids],
    )
    conn.execute(_DELETE_COVERED, mine | {"upto": upto})
    return stop is None


def saved_searches(conn: Connection, user_id: int) -> Sequence[str]:
    return conn.scalars(_SEARCHES, {"user": user_id}).all()


def set_search(conn: Connection, user_id: int, query: str, saved: bool) -> None:
    conn.execute(searches.delete().where(searches.c.user_id == user_id, searches.c.query == query))
    if saved:
        conn.execute(searches.insert().values(user_id=user_id, query=query))
