"""The part of a burst that waits behind "and 45 more"."""

import secrets

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.announcing.outbox import OF_ITEMS, UNSENT, Kind, Row, State, in_state
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.rooms import outbox as table

_FOLDABLE = (table.c.state == State.PENDING) & OF_ITEMS & ~table.c.asked
_CROWDED = (
    select(table.c.subscription_id)
    .where(_FOLDABLE, table.c.room == bindparam("room"), table.c.not_before <= bindparam("now"))
    .group_by(table.c.subscription_id)
    .having(func.sum(table.c.size) > bindparam("burst"))
)


def crowded(conn: Connection, room: Room, burst: int, now: float) -> list[int]:
    """The room's subscriptions that have more than `burst` lines due."""
    return list(conn.scalars(_CROWDED, {"room": room, "burst": burst, "now": now}))


def fold_burst(conn: Connection, subscription_id: int, burst: int, now: float) -> None:
    """Leave `burst` lines that are due, and one that stands for the rest."""
    mine = table.c.subscription_id == subscription_id
    due = outbox.rows(conn, mine, _FOLDABLE, table.c.not_before <= now)
    due.sort(key=lambda row: row.text is None)  # lines that mention someone are folded last
    unsaid = outbox.rows(conn, mine, table.c.state == State.PENDING, table.c.kind == Kind.FOLD)
    fold = unsaid[0].fold if unsaid else secrets.token_urlsafe(16)
    left, place, whole = burst, 0, []
    for row in due:
        if left > 0:
            place = max(place, row.position)
        if left <= 0:
            whole.append(row.id)
        elif row.size > left:
            outbox.change(conn, row, row.item_ids[left:], state=State.FOLDED, fold=fold)
        left -= row.size
    outbox.change_all(conn, whole, state=State.FOLDED, fold=fold)
    if not unsaid:
        line = Row(room=due[0].room, subscription_id=subscription_id, queued_at=now, place=place)
        outbox.add(conn, [replace(line, kind=Kind.FOLD, fold=fold)])


def count_folded(conn: Connection, fold: str) -> int:
    return conn.scalar(select(func.sum(table.c.size)).where(*_behind(fold))) or 0


def folded_items(conn: Connection, fold: str) -> tuple[int, list[int]] | None:
    """The subscription and the items behind one "and 45 more", whether since shown or not."""
    found = outbox.rows(conn, table.c.fold == fold, OF_ITEMS)
    return (found[0].subscription_id, [i for row in found for i in row.item_ids]) if found else None


def last_fold(conn: Connection, room: Room, subscription_id: int | None) -> Row | None:
    """The fold line said last that still has items behind it."""
    unopened = select(table.c.fold).where(*in_state(room, State.FOLDED)).correlate(None)
    lines = outbox.rows(conn, table.c.fold.in_(unopened), table.c.kind == Kind.FOLD)
    wanted = (row for row in lines if subscription_id in (None, row.subscription_id))
    return max(wanted, key=lambda row: row.sent_at or 0, default=None)


def unfold(conn: Connection, line: Row, count: int, now: float) -> None:
    """Queue the next items behind a fold line, and a new fold line for what remains."""
    assert line.fold
    for row in outbox.rows(conn, *_behind(line.fold), limit=count):
        if count > 0:
            ids = row.item_ids[:count]
            outbox.change(conn, row, ids, state=State.PENDING, asked=True, not_before=0)
            count -= len(ids)
    conn.execute(table.delete().where(table.c.fold == line.fold, table.c.kind == Kind.FOLD, UNSENT))
    if count_folded(conn, line.fold):
        again = Row(room=line.room, subscription_id=line.subscription_id, queued_at=now)
        outbox.add(conn, [replace(again, kind=Kind.FOLD, fold=line.fold, asked=True)])
    signal(conn, Topic.OUTBOX)


def _behind(fold: str) -> tuple[ColumnElement[bool], ...]:
    return table.c.fold == fold, table.c.state == State.FOLDED
