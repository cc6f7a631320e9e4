"""The items that an app asks for: by feed, state, time and id, in an order, a page at a time."""

from array import array
from collections.abc import Collection, Sequence
from typing import Any, Literal, TypeVar

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from feedhost.store.announcing import subscriptions
from feedhost.store.engine.rows import among
from feedhost.store.readers import item_changes, read_state
from feedhost.store.readers.own_filters import has_any, is_shown
from feedhost.store.readers.users import User
from feedhost.store.schema import rooms
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import items

Order = Literal["date", "id", "changed", "unread"]
S = TypeVar("S", bound=Select[*tuple[Any, ...]])

FEW_IDS = 20_000  # a range of ids that is quicker to walk than all the user's feeds are

# The unread items of all feeds, with each feed's mark looked up once and not for each item.
_USER, _FEED = bindparam("user", type_=Id), rooms.subscriptions.c.feed_id
_MARKS = (
    subscriptions.followed(bindparam("room"))
    .add_columns(read_state.mark_of(_USER, _FEED).label("mark"))
    .cte("marks")
    .prefix_with("MATERIALIZED")
)
_ABOVE_MARKS = (
    (items.c.feed_id == _MARKS.c.feed_id)
    & (items.c.id + 0 > _MARKS.c.mark)
    & read_state.is_unread(_USER)
)
_FIRST_FOUND = select(func.min(items.c.id + 0)).where(items.c.found >= bindparam("since"))
_HAS_FILTERS = select(has_any(_USER))


class Selection(Struct, frozen=True, kw_only=True):
    """None leaves a matter open. Times are Unix seconds; `since` includes, `before` does not.

    Whatever is asked, it has only items of the user's feeds that their filters let through,
    except that with `flagged=True` it has all that they flagged, as on the web.
    """

    feed_ids: Collection[int] | None = None
    item_ids: Collection[int] | None = None
    unread: bool | None = None
    flagged: bool | None = None
    dated_since: int | None = None
    dated_before: int | None = None
    found_since: int | None = None
    found_before: int | None = None
    changed_since: int | None = None  # found, edited, marked or flagged
    last_seen: int | None = None  # see item_changes.changed_since
    changed_before: int | None = None
    after_id: int | None = None
    also_after: tuple[int, Collection[int]] | None = None  # a lower `after_id` for these feeds
    before_id: int | None = None


def ids(
    conn: Connection,
    user: User,
    selection: Selection,
    *,
    order: Order = "date",
    descending: bool = True,
    limit: int | None = None,
    offset: int = 0,
) -> list[int]:
    query = _narrowed(conn, user, selection, select(items.c.id))
    return list(conn.scalars(_ordered(query, user, order, descending).limit(limit).offset(offset)))


def ids_and_feeds(
    conn: Connection,
    user: User,
    selection: Selection,
    *,
    order: Order,
    descending: bool,
    limit: int | None,
    offset: int,
) -> tuple[Sequence[int], set[int]]:
    """The ids take eight bytes each, since they may be those of all the user's items."""
    query = _narrowed(conn, user, selection, select(items.c.id, items.c.feed_id))
    rows = conn.execute(_ordered(query, user, order, descending).limit(limit).offset(offset))
    found, feed_ids = array("q"), set[int]()
    for part in rows.partitions(10_000):
        found.extend([row[0] for row in part])
        feed_ids.update([row[1] for row in part])
    return found, feed_ids


def first_found(conn: Connection, since: int) -> int | None:
    """The lowest id among everybody's items that were found since then."""
    first: int | None = conn.scalar(_FIRST_FOUND, {"since": since})
    return first


def count(conn: Connection, user: User, selection: Selection) -> int:
    query = select(func.count()).select_from(items)
    return conn.scalar(_narrowed(conn, user, selection, query)) or 0


def count_by_feed(conn: Connection, user: User, selection: Selection) -> dict[int, int]:
    query = select(items.c.feed_id, func.count()).group_by(items.c.feed_id)
    return dict(conn.execute(_narrowed(conn, user, selection, query)).all())


def _ordered(query: S, user: User, order: Order, descending: bool) -> S:
    keys: list[ColumnElement[Any]] = [items.c.id]
    if order == "date":
        keys.insert(0, items.c.date)
    elif order == "changed":
        keys.insert(0, item_changes.changed_at(user))
    elif order == "unread":
        keys.insert(0, read_state.is_unread(user.id))
    return query.order_by(*(key.desc() if descending else key for key in keys))


def _narrowed(conn: Connection, user: User, wanted: Selection, query: S) -> S:
    # Where a list of ids is at hand, `+ 0` keeps the database from reading every feed's items.
    has_ids = wanted.flagged or wanted.changed_since or wanted.item_ids is not None
    if wanted.after_id is not None and wanted.before_id and not wanted.also_after:
        has_ids = has_ids or wanted.before_id - wanted.after_id <= FEW_IDS
    feed_id = items.c.feed_id + 0 if has_ids else items.c.feed_id
    followed = feed_id.in_(subscriptions.followed(user.room))
    where = [read_state.is_flagged(user.id) if wanted.flagged else followed]
    if not wanted.flagged and conn.scalar(_HAS_FILTERS, {"user": user.id}):
        where.append(is_shown(user.id))
    values: dict[str, object] = {}
    if wanted.flagged is False:
        where.append(~read_state.is_flagged(user.id))
    if wanted.feed_ids is not None:
        where.append(among(feed_id, wanted.feed_ids))
    if wanted.item_ids is not None:
        where.append(among(items.c.id, wanted.item_ids))
    if wanted.unread and not has_ids and wanted.feed_ids is None:
        where[0] = _ABOVE_MARKS
        values = {"user": user.id, "room": user.room}
    elif wanted.unread is not None:
        unread = read_state.is_unread(user.id)
        unread = unread & followed if wanted.flagged else unread
        where.append(unread if wanted.unread else ~unread)
    if wanted.changed_since:
        where.append(item_changes.changed_since(user, wanted.changed_since, wanted.last_seen))
    if wanted.changed_before is not None:
        where.append(item_changes.changed_at(user) < wanted.changed_before)
    after = wanted.after_id
    if after and wanted.also_after:
        lower, feed_ids = wanted.also_after
        where.append((items.c.id > after) | among(items.c.feed_id, feed_ids))
        after = lower
    for column, least, beyond in (
        (items.c.date, wanted.dated_since, wanted.dated_before),
        (items.c.found, wanted.found_since, wanted.found_before),
        (items.c.id, after and after + 1, wanted.before_id),
    ):
        where += [column >= least] if least else []
        where += [column < beyond] if beyond is not None else []
    return query.where(*where).params(values) if values else query.where(*where)
