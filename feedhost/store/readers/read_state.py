"""What each user has read and flagged, and the searches that they saved."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import TypeVarTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Subquery,
    and_,
    bindparam,
    case,
    func,
    literal,
    select,
    tuple_,
)

from feedhost.config.duration import DAY
from feedhost.store.engine.rows import among, insert, upsert
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import counters, feeds, items
from feedhost.store.schema.readers import flags, read_marks, reads, searches

Ts = TypeVarTuple("Ts")
Position = tuple[int, int]  # an item's date and id; lists run from the greatest down

UNDO_SECONDS = DAY  # for which an item that was unflagged can be opened and flagged again
ROWS_PER_STEP = 5000  # of `reads`, that one transaction adds or deletes

# Built once, for they take longer to build than to run.
_LAST_ITEM_ID = select(counters.c.value).where(counters.c.name == "items")
_COVERED = and_(
    reads.c.user_id == bindparam("user"),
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


def last_item_id(conn: Connection) -> int:
    return conn.scalar(_LAST_ITEM_ID) or 0


def mark_of(user_id: int, feed_id: ColumnElement[int]) -> ColumnElement[int]:
    mine = read_marks.c.user_id == user_id, read_marks.c.feed_id == feed_id
    return func.coalesce(select(read_marks.c.upto).where(*mine).scalar_subquery(), 0)


def read_marks_of(user_id: int, feed_ids: Collection[int]) -> Subquery:
    """Each feed's `id` and `mark`. Joined to items, it looks a mark up once and not for each."""
    mine = (read_marks.c.user_id == user_id) & (read_marks.c.feed_id == feeds.c.id)
    marked = select(feeds.c.id, func.coalesce(read_marks.c.upto, 0).label("mark"))
    return marked.outerjoin(read_marks, mine).where(among(feeds.c.id, feed_ids)).subquery()


def is_above(marks: Subquery) -> ColumnElement[bool]:
    return (items.c.feed_id == marks.c.id) & (items.c.id > marks.c.mark)


@lru_cache(maxsize=64)  # it takes longer to build than to run
def is_unread(user_id: int) -> ColumnElement[bool]:
    """A condition on `items`."""
    return and_(items.c.id > mark_of(user_id, items.c.feed_id), ~_read_singly(user_id))


@lru_cache(maxsize=64)
def is_flagged(user_id: int) -> ColumnElement[bool]:
    """A condition on `items`."""
    return items.c.id.in_(select(flags.c.item_id).where(_flags_of(user_id)))


def states(conn: Connection, user_id: int, ids: Collection[int]) -> dict[int, tuple[bool, bool]]:
    """Whether each item is unread, and whether it is flagged."""
    asked = select(items.c.id, is_unread(user_id), is_flagged(user_id)).where(items.c.id.in_(ids))
    return {item_id: (unread, flagged) for item_id, unread, flagged in conn.execute(asked)}


def newest(
    conn: Connection, feed_ids: Collection[int], before: Position | None, limit: int
) -> list[int]:
    chosen = select(items.c.id).where(among(items.c.feed_id, feed_ids))
    return list(conn.scalars(_page(chosen, before, limit)))


def newest_unread(
    conn: Connection, user_id: int, feed_ids: Collection[int], before: Position | None, limit: int
) -> list[Position]:
    marks = read_marks_of(user_id, feed_ids)
    above = select(items.c.date, items.c.id).join_from(marks, items, is_above(marks))
    rows = conn.execute(_page(above.where(~_read_singly(user_id)), before, limit))
    return [(date, item_id) for date, item_id in rows]


def newest_flagged(
    conn: Connection, user_id: int, before: Position | None, limit: int
) -> list[int]:
    return list(conn.scalars(_page(select(items.c.id).where(is_flagged(user_id)), before, limit)))


def read_singly(conn: Connection, user_id: int) -> dict[int, int]:
    """How many items above its mark the user has read, for each feed."""
    counted = select(reads.c.feed_id, func.count()).where(reads.c.user_id == user_id)
    return dict(conn.execute(counted.group_by(reads.c.feed_id)).all())


def count_flags(conn: Connection, user_id: int) -> int:
    return conn.scalar(select(func.count()).where(_flags_of(user_id))) or 0


def feeds_of_flags(conn: Connection, user_id: int) -> dict[int, str | None]:
    """The title of each feed in which the user has flagged something."""
    flagged = feeds.c.id.in_(select(items.c.feed_id).where(is_flagged(user_id)))
    return dict(conn.execute(select(feeds.c.id, feeds.c.title).where(flagged)).all())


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
    unread = select(items.c.id).where(items.c.feed_id == feed_id, is_unread(user_id))
    if not conn.scalar(unread.where(items.c.id + 0 < item_id).limit(1)):
        # The mark moves up over all that is read, so that `reads` stays small.
        following = conn.scalar(
            unread.with_only_columns(func.min(items.c.id + 0)).where(items.c.id + 0 > item_id)
        )
        upto = following - 1 if following else last_item_id(conn)
        if mark_all_read(conn, user_id, [feed_id], upto):
            return
    if conn.scalar(unread.where(items.c.id == item_id)):
        conn.execute(reads.insert(), {"user_id": user_id, "feed_id": feed_id, "item_id": item_id})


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
    mine = select(searches.c.query).where(searches.c.user_id == user_id)
    return conn.scalars(mine.order_by(searches.c.id)).all()


def set_search(conn: Connection, user_id: int, query: str, saved: bool) -> None:
    conn.execute(searches.delete().where(searches.c.user_id == user_id, searches.c.query == query))
    if saved:
        conn.execute(searches.insert().values(user_id=user_id, query=query))


def _flags_of(user_id: int) -> ColumnElement[bool]:
    return (flags.c.user_id == user_id) & flags.c.removed_at.is_(None)


def _read_singly(user_id: int) -> ColumnElement[bool]:
    same = reads.c.feed_id == items.c.feed_id, reads.c.item_id == items.c.id
    return select(reads.c.item_id).where(reads.c.user_id == user_id, *same).exists()


def _page(chosen: Select[*Ts], before: Position | None, limit: int) -> Select[*Ts]:
    if before:
        chosen = chosen.where(tuple_(items.c.date, items.c.id) < before)
    return chosen.order_by(items.c.date.desc(), items.c.id.desc()).limit(limit)
