"""The durable queue of lines, where polling and delivery meet."""

import secrets
from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import ColumnElement, Connection, func, select

from feedhost.store.rows import among, columns
from feedhost.store.schema.rooms import outbox
from feedhost.store.signals import Topic, signal


class Kind(StrEnum):
    ITEM = "item"  # `text` names the people to mention
    EDIT = "edit"
    NOTE = "note"  # `text` is about the feed itself
    FOLD = "fold"  # "and 45 more"


class State(StrEnum):
    PENDING = "pending"
    GATHERED = "gathered"  # for the next digest
    FOLDED = "folded"  # until someone says `more`
    SENT = "sent"


class Row(Struct, frozen=True, kw_only=True):
    id: int = 0
    room: str
    subscription_id: int
    item_id: int | None = None
    kind: str = Kind.ITEM
    state: str = State.PENDING
    text: str | None = None
    story: int | None = None
    place: int | None = None
    fold: str | None = None
    asked: bool = False
    queued_at: float
    not_before: float = 0
    refusals: int = 0


class Backlog(Struct, frozen=True):
    lines: int
    oldest: float
    refused: int
    error: str | None


_ROW = select(*columns(outbox, Row))
_IN_ORDER = func.coalesce(outbox.c.place, outbox.c.id), outbox.c.id
_OF_ITEM = outbox.c.item_id.is_not(None)
_UNSENT = outbox.c.state.in_([State.PENDING, State.GATHERED])


def add(conn: Connection, rows: Sequence[Row]) -> None:
    if rows:
        values = [asdict(row) for row in rows]
        for each in values:
            del each["id"]
        conn.execute(outbox.insert(), values)
        signal(conn, Topic.OUTBOX)


def tellers(conn: Connection, stories: Collection[int], since: float) -> list[tuple[str, int, int]]:
    """The room, story and subscription of each recent row for these stories."""
    told = select(*outbox.c["room", "story", "subscription_id"])
    rows = conn.execute(told.where(among(outbox.c.story, stories), outbox.c.queued_at > since))
    return [(room, story, subscription) for room, story, subscription in rows]


def history(conn: Connection, subscription_id: int, item_id: int) -> tuple[bool, float | None]:
    """Whether a line for the item is still waiting, and when an edit of it was last sent."""
    mine = outbox.c.subscription_id == subscription_id, outbox.c.item_id == item_id
    edited = select(func.max(outbox.c.sent_at)).where(*mine, outbox.c.kind == Kind.EDIT)
    return conn.scalar(select(outbox.c.id).where(*mine, _UNSENT)) is not None, conn.scalar(edited)


def waiting_rooms(conn: Connection) -> list[str]:
    return list(conn.scalars(select(outbox.c.room).where(_UNSENT).distinct()))


def first_due(conn: Connection, room: str, now: float, only_asked: bool) -> Row | None:
    due = _ROW.where(*_due(room, now)).order_by(outbox.c.asked.desc(), *_IN_ORDER)
    row = conn.execute((due.where(outbox.c.asked) if only_asked else due).limit(1)).first()
    return Row(**row._asdict()) if row else None


def next_retry(conn: Connection, room: str, now: float) -> float | None:
    later = *_in(room, State.PENDING), outbox.c.not_before > now
    soonest: float | None = conn.scalar(select(func.min(outbox.c.not_before)).where(*later))
    return soonest


def mark_sent(conn: Connection, row_id: int, now: float) -> None:
    _change(conn, outbox.c.id == row_id, state=State.SENT, sent_at=now, error=None)


def mark_refused(conn: Connection, row: Row, error: str, retry_at: float) -> None:
    _change(
        conn, outbox.c.id == row.id, refusals=row.refusals + 1, error=error, not_before=retry_at
    )


def gathered(conn: Connection, room: str) -> list[tuple[int, float]]:
    """Each subscription that has a digest waiting, and since when."""
    waiting = select(outbox.c.subscription_id, func.min(outbox.c.queued_at))
    rows = conn.execute(
        waiting.where(*_in(room, State.GATHERED)).group_by(outbox.c.subscription_id)
    )
    return [(subscription, since) for subscription, since in rows]


def release_gathered(conn: Connection, subscription_id: int) -> list[int]:
    released = conn.scalars(
        outbox.update()
        .where(outbox.c.subscription_id == subscription_id, outbox.c.state == State.GATHERED)
        .values(state=State.PENDING)
        .returning(outbox.c.id)
    )
    return sorted(released)


def fold_bursts(conn: Connection, room: str, burst: int, now: float) -> None:
    """Leave each subscription `burst` lines that are due, and one that stands for the rest."""
    foldable = *_due(room, now), _OF_ITEM, ~outbox.c.asked
    crowded = select(outbox.c.subscription_id).where(*foldable).group_by(outbox.c.subscription_id)
    for subscription in conn.scalars(crowded.having(func.count() > burst)).all():
        mine = outbox.c.subscription_id == subscription
        # Lines that mention someone are the last to be folded away.
        queue = select(outbox.c.id).where(*foldable, mine)
        rest = conn.scalars(queue.order_by(outbox.c.text.is_(None), outbox.c.id)).all()
        unsaid = *_in(room, State.PENDING), mine, outbox.c.kind == Kind.FOLD
        fold = conn.scalar(select(outbox.c.fold).where(*unsaid))
        if fold is None:
            fold = secrets.token_urlsafe(16)
            place = max(rest[: burst + 1])
            add(conn, [_fold_line(room, subscription, fold, now, place=place)])
        _change(conn, among(outbox.c.id, rest[burst:]), state=State.FOLDED, fold=fold)


def count_folded(conn: Connection, fold: str) -> int:
    folded = outbox.c.fold == fold, outbox.c.state == State.FOLDED
    return conn.scalar(select(func.count()).where(*folded)) or 0


def folded_items(conn: Connection, fold: str) -> tuple[int, list[int]] | None:
    """The subscription and the items behind one "and 45 more", whether since shown or not."""
    rows = conn.execute(_ROW.where(outbox.c.fold == fold, _OF_ITEM).order_by(outbox.c.id)).all()
    return (rows[0].subscription_id, [row.item_id for row in rows]) if rows else None


def last_fold(conn: Connection, room: str, subscription_id: int | None) -> tuple[Row, float] | None:
    """The fold line said last that still has items behind it, and when it was said."""
    behind = outbox.alias()
    unopened = select(behind.c.fold).where(behind.c.state == State.FOLDED, behind.c.room == room)
    said_at = func.coalesce(outbox.c.sent_at, 0)
    lines = _ROW.add_columns(said_at).where(outbox.c.fold.in_(unopened), outbox.c.kind == Kind.FOLD)
    if subscription_id is not None:
        lines = lines.where(outbox.c.subscription_id == subscription_id)
    found = conn.execute(lines.order_by(said_at.desc()).limit(1)).first()
    if found is None:
        return None
    return Row(**dict(zip(Row.__struct_fields__, found, strict=False))), found[-1]


def unfold(conn: Connection, line: Row, count: int, now: float) -> None:
    """Queue the next items behind a fold line, and a new fold line for what remains."""
    assert line.fold
    behind = select(outbox.c.id).where(outbox.c.fold == line.fold, outbox.c.state == State.FOLDED)
    ids = conn.scalars(behind.order_by(outbox.c.id).limit(count + 1)).all()
    _change(conn, outbox.c.id.in_(ids[:count]), state=State.PENDING, asked=True, not_before=0)
    unsaid = outbox.c.fold == line.fold, outbox.c.kind == Kind.FOLD, _UNSENT
    conn.execute(outbox.delete().where(*unsaid))
    if ids[count:]:
        add(conn, [_fold_line(line.room, line.subscription_id, line.fold, now, asked=True)])
    signal(conn, Topic.OUTBOX)


def backlogs(conn: Connection) -> dict[str, Backlog]:
    summary = select(
        outbox.c.room,
        func.count(),
        func.min(outbox.c.queued_at),
        func.count(outbox.c.error),
        func.max(outbox.c.error),
    )
    rows = conn.execute(summary.where(outbox.c.state == State.PENDING).group_by(outbox.c.room))
    return {room: Backlog(*rest) for room, *rest in rows}


def last_sent(conn: Connection, room: str) -> float | None:
    sent = select(outbox.c.sent_at).where(*_in(room, State.SENT))
    return conn.scalar(sent.order_by(outbox.c.id.desc()).limit(1))


def _fold_line(
    room: str,
    subscription: int,
    fold: str,
    now: float,
    place: int | None = None,
    asked: bool = False,
) -> Row:
    return Row(
        room=room,
        subscription_id=subscription,
        kind=Kind.FOLD,
        fold=fold,
        place=place,
        asked=asked,
        queued_at=now,
    )


def _in(room: str, state: State) -> tuple[ColumnElement[bool], ...]:
    return outbox.c.state == state, outbox.c.room == room


def _due(room: str, now: float) -> tuple[ColumnElement[bool], ...]:
    return *_in(room, State.PENDING), outbox.c.not_before <= now


def _change(conn: Connection, which: ColumnElement[bool], **values: object) -> None:
    conn.execute(outbox.update().where(which).values(values))
