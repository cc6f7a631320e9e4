"""The durable queue of what rooms are to be told, where polling and delivery meet.

A row stands for any number of one feed's items, so a burst costs a row for each line said.
"""

from collections.abc import Collection, Mapping, Sequence
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select

from feedhost.problems import Problem
from feedhost.room import Room
from feedhost.store.announcing import id_ranges
from feedhost.store.engine.rows import among, among_given, columns
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.rooms import outbox, subscriptions


class Kind(StrEnum):
    ITEM = "item"  # `text` names the people to mention
    EDIT = "edit"
    NOTE = "note"  # `text` is about the feed itself
    FOLD = "fold"  # "and 45 more"
    HEADING = "heading"  # `text` is about the room's digest, and `fold` names its page
    DIGEST = "digest"  # `text` sums up one feed's part of it, which is behind `fold`


class State(StrEnum):
    UNMATCHED = "unmatched"  # the room's filter and watches have yet to see it
    PENDING = "pending"
    GATHERED = "gathered"  # for the next digest
    FOLDED = "folded"  # until someone says `more`
    SENT = "sent"


class Hold(IntEnum):
    """What keeps a room from being spoken to. Lines that were asked for pass any."""

    NONE = 0
    QUIET = 1  # urgent lines pass
    PAUSE = 2


# The `error` of a sent row that came with a copy of its room, and so was never said in this one.
COPIED = Problem("rooms.copied")


class Row(Struct, frozen=True, kw_only=True):
    id: int = 0
    room: Room
    subscription_id: int
    item_id: int | None = None  # the first of `items`
    last_item_id: int | None = None
    items: str | None = None
    size: int = 1
    kind: str = Kind.ITEM
    state: str = State.PENDING
    text: str | None = None
    place: int | None = None
    fold: str | None = None
    asked: bool = False
    queued_at: float
    not_before: float = 0
    refusals: int = 0
    error: Problem | None = None
    sent_at: float | None = None
    member_id: int | None = None
    doubled: bool = False
    urgent: bool = False

    @property
    def item_ids(self) -> list[int]:
        return id_ranges.unpack(self.items)

    @property
    def position(self) -> int:
        return self.id if self.place is None else self.place

    def holding(self, ids: Sequence[int], **changes: Any) -> "Row":
        """The same row for other items, in rising order."""
        held = {"item_id": ids[0], "last_item_id": ids[-1], "items": id_ranges.pack(ids)}
        return replace(self, **held, size=len(ids), **changes)


class Backlog(Struct, frozen=True):
    lines: int
    oldest: float
    refused: int
    error: Problem | None


class Waiting(NamedTuple):
    """Rows of one room that come due in the same way."""

    room: Room
    state: str
    asked: bool
    urgent: bool
    digest: str | None
    paused_until: float | None
    since: float
    not_before: float


class Gathered(NamedTuple):
    subscription_id: int
    digest: str | None
    paused_until: float | None
    since: float


UNSENT = outbox.c.state.in_([State.UNMATCHED, State.PENDING, State.GATHERED])
OF_ITEMS = outbox.c.item_id.is_not(None)
_FEED_PAUSED = (
    select(subscriptions.c.id)
    .where(subscriptions.c.id == outbox.c.subscription_id)
    .where(subscriptions.c.paused_until > bindparam("now"))
    .exists()
)
# The rows that pass each hold unasked. These take the parameter `now`.
PASSING = {Hold.NONE: ~_FEED_PAUSED, Hold.QUIET: outbox.c.urgent & ~_FEED_PAUSED}

_ROWS = select(*columns(outbox, Row)).order_by(
    func.coalesce(outbox.c.place, outbox.c.id), ~OF_ITEMS, outbox.c.item_id, outbox.c.id
)
# Built once, since each line that is said runs them.
_DUE = _ROWS.where(
    outbox.c.state == State.PENDING,
    outbox.c.room == bindparam("room"),
    outbox.c.not_before <= bindparam("now"),
)
_FIRST_DUE = {hold: _DUE.where(passing).limit(1) for hold, passing in PASSING.items()}
_FIRST_ASKED = _DUE.where(outbox.c.asked).limit(1)
_UNMATCHED = outbox.c.state == State.UNMATCHED
_UNMATCHED_ROOMS = select(outbox.c.room).where(_UNMATCHED).distinct()
_FIRST_UNMATCHED = _ROWS.where(_UNMATCHED, outbox.c.room == bindparam("room")).limit(1)
_GATHERED: Select[*tuple[Any, ...]] = (
    select(*subscriptions.c["id", "digest", "paused_until"], func.min(outbox.c.queued_at))
    .join_from(outbox, subscriptions)
    .where(outbox.c.state == State.GATHERED, outbox.c.room == bindparam("room"))
    .group_by(subscriptions.c.id)
)
_SPANNING = _ROWS.where(
    among_given(outbox.c.subscription_id),
    outbox.c.item_id <= bindparam("last"),
    outbox.c.last_item_id >= bindparam("first"),
)
_GROWING = _ROWS.where(
    outbox.c.state == State.GATHERED,
    outbox.c.room.in_(bindparam("rooms")),
    among_given(outbox.c.subscription_id),
    outbox.c.kind == Kind.ITEM,
    outbox.c.size < 200,  # so that adding to it stays quick
)
_ADD = outbox.insert()
_REMOVE = outbox.delete().where(among_given(outbox.c.id))
_BY_ID = _ROWS.where(outbox.c.id == bindparam("row"))
_SAVE = outbox.update().where(outbox.c.id == bindparam("row"))
_GROUPS = (
    *outbox.c["room", "state", "asked", "urgent"],
    *subscriptions.c["digest", "paused_until"],
)
_WAITING: Select[*tuple[Any, ...]] = (
    select(*_GROUPS, func.min(outbox.c.queued_at), func.min(outbox.c.not_before))
    .join_from(outbox, subscriptions)
    .where(UNSENT)
    .group_by(*_GROUPS)
)


def rows(conn: Connection, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Row]:
    """In the order in which they are said."""
    return [_row(row) for row in conn.execute(_ROWS.where(*conditions).limit(limit))]


def get(conn: Connection, row_id: int) -> Row | None:
    return _first(conn, _BY_ID, row=row_id)


def spanning(
    conn: Connection, subscription_ids: Collection[int], first: int, last: int
) -> list[Row]:
    """The rows of these subscriptions that may hold an item in that range of ids."""
    found = conn.execute(_SPANNING, {"ids": list(subscription_ids), "first": first, "last": last})
    return [_row(row) for row in found]


def add(conn: Connection, new: Sequence[Row]) -> None:
    if new:
        conn.execute(_ADD, [_values(row) for row in new])
        signal(conn, Topic.OUTBOX)


def gather(conn: Connection, new: Sequence[Row]) -> None:
    """Add to digests. New items join their feed's row, or each poll would cost a row."""
    if not new:
        return
    wanted = {"rooms": list({r.room for r in new}), "ids": [r.subscription_id for r in new]}
    found = map(_row, conn.execute(_GROWING, wanted))
    growing = {(row.subscription_id, row.member_id): row for row in found}
    grown, others = {}, []
    for row in new:
        key = row.subscription_id, row.member_id
        if row.kind == Kind.ITEM and (old := growing.get(key)):
            grown[old.id] = growing[key] = old.holding(sorted({*old.item_ids, *row.item_ids}))
        else:
            others.append(row)
    if grown:
        conn.execute(_SAVE, [_values(row) | {"row": row.id} for row in grown.values()])
    add(conn, others)


def remove(conn: Connection, ids: Collection[int]) -> int:
    """How many of them there were."""
    return conn.execute(_REMOVE, {"ids": list(ids)}).rowcount


def change(conn: Connection, row: Row, ids: Sequence[int], **changes: Any) -> None:
    """Change these of a row's items. If it has others, they stay as they were."""
    if 0 < len(ids) < row.size:
        rest = sorted(set(row.item_ids).difference(ids))
        conn.execute(_ADD, _values(row.holding(ids, place=row.position, **changes)))
        conn.execute(_SAVE, _values(row.holding(rest)) | {"row": row.id})
    else:
        conn.execute(_SAVE, changes | {"row": row.id})


def change_all(conn: Connection, ids: Collection[int], **changes: Any) -> None:
    conn.execute(outbox.update().where(among(outbox.c.id, ids)).values(changes))


def fold_each(conn: Connection, folds: Mapping[int, str]) -> None:
    """Put each row, by its id, behind its fold."""
    if folds:
        state = {"state": State.FOLDED}
        conn.execute(_SAVE, [state | {"row": row, "fold": fold} for row, fold in folds.items()])


def waiting(conn: Connection) -> list[Waiting]:
    return [Waiting(*row) for row in conn.execute(_WAITING)]


def waiting_rooms(conn: Connection) -> list[Room]:
    return list(conn.scalars(select(outbox.c.room).where(UNSENT).distinct()))


def unmatched_rooms(conn: Connection) -> list[Room]:
    return list(conn.scalars(_UNMATCHED_ROOMS))


def first_due(conn: Connection, room: Room, now: float, hold: Hold) -> Row | None:
    """What was asked for with `more` goes first."""
    asked = _first(conn, _FIRST_ASKED, room=room, now=now)
    if asked or hold == Hold.PAUSE:
        return asked
    return _first(conn, _FIRST_DUE[hold], room=room, now=now)


def first_unmatched(conn: Connection, room: Room) -> Row | None:
    return _first(conn, _FIRST_UNMATCHED, room=room)


def mark_sent(conn: Connection, said: Row, now: float) -> None:
    """The row's first item."""
    _change_first(conn, said, state=State.SENT, sent_at=now, error=None)


def mark_refused(conn: Connection, said: Row, error: Problem, retry_at: float) -> None:
    _change_first(conn, said, refusals=said.refusals + 1, error=error, not_before=retry_at)


def gathered(conn: Connection, room: Room) -> list[Gathered]:
    """Each subscription that has a digest waiting."""
    return [Gathered(*row) for row in conn.execute(_GATHERED, {"room": room})]


def gathered_rows(conn: Connection, subscription_ids: Collection[int]) -> list[Row]:
    theirs = among(outbox.c.subscription_id, subscription_ids)
    return rows(conn, theirs, outbox.c.state == State.GATHERED)


def gather_anew(conn: Connection, subscription_ids: Collection[int], now: float) -> None:
    """What these have gathered waits for the next digest from now, though one may be overdue."""
    theirs = among(outbox.c.subscription_id, subscription_ids), outbox.c.state == State.GATHERED
    conn.execute(outbox.update().where(*theirs).values(queued_at=now))


def backlogs(conn: Connection) -> dict[Room, Backlog]:
    summary = select(
        outbox.c.room,
        func.sum(outbox.c.size),
        func.min(outbox.c.queued_at),
        func.count(outbox.c.error),
        func.max(outbox.c.error),
    ).where(outbox.c.state.in_([State.UNMATCHED, State.PENDING]))
    return {room: Backlog(*rest) for room, *rest in conn.execute(summary.group_by(outbox.c.room))}


def last_sent(conn: Connection, only: Room | None = None) -> dict[Room, float]:
    which = in_state(only, State.SENT) if only else [outbox.c.state == State.SENT]
    latest = select(outbox.c.room, func.max(outbox.c.sent_at)).where(*which).group_by(outbox.c.room)
    return dict(conn.execute(latest.where(outbox.c.error.is_(None))).all())


def in_state(room: Room, state: State) -> tuple[ColumnElement[bool], ...]:
    return outbox.c.state == state, outbox.c.room == room


def _row(values: Sequence[Any]) -> Row:
    return Row(**dict(zip(Row.__struct_fields__, values, strict=True)))


def _first(conn: Connection, query: Select[*tuple[Any, ...]], **values: object) -> Row | None:
    row = conn.execute(query, values).first()
    return _row(row) if row else None


def _change_first(conn: Connection, said: Row, **changes: Any) -> None:
    # Doing this twice, after a commit whose outcome was not known, must not take the next item.
    # With another first item but nothing gone, the row was renumbered: see content/history.py.
    if (row := get(conn, said.id)) and (row.item_id == said.item_id or row.size == said.size):
        change(conn, row, [row.item_id] if row.item_id else [], **changes)


def _values(row: Row) -> dict[str, object]:
    values = asdict(row)
    del values["id"]
    return values
