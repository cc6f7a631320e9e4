"""The part of a burst that waits behind "and 45 more"."""

import secrets
from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from feedhost.room import Room
from feedhost.store.announcing import fold_pages, mix_subscriptions, outbox, subscriptions
from feedhost.store.announcing.outbox import OF_ITEMS, UNSENT, Hold, Kind, Row, State, in_state
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.rooms import outbox as table

_IS_LINE = table.c.kind.in_([Kind.FOLD, Kind.DIGEST])
_FOLDABLE = (table.c.state == State.PENDING) & OF_ITEMS & ~table.c.asked
_CROWDED = {
    hold: select(table.c.subscription_id)
    .where(_FOLDABLE, table.c.room == bindparam("room"), table.c.not_before <= bindparam("now"))
    .where(passing)
    .group_by(table.c.subscription_id)
    .having(func.sum(table.c.size) > bindparam("burst"))
    for hold, passing in outbox.PASSING.items()
}


def new_token() -> str:
    return secrets.token_urlsafe(16)


def crowded(conn: Connection, room: Room, burst: int, now: float, hold: Hold) -> list[int]:
    """The room's subscriptions that have more than `burst` lines due."""
    if not burst or hold == Hold.PAUSE:
        return []
    return list(conn.scalars(_CROWDED[hold], {"room": room, "burst": burst, "now": now}))


def fold_burst(conn: Connection, subscription_id: int, burst: int, now: float, hold: Hold) -> None:
    """Leave `burst` lines that are due, and one that stands for the rest."""
    urgent = hold == Hold.QUIET
    mine = [table.c.subscription_id == subscription_id, *[table.c.urgent] * urgent]
    due = outbox.rows(conn, *mine, _FOLDABLE, table.c.not_before <= now)
    due.sort(key=lambda row: (not row.urgent, row.text is None))  # mentions are folded late too
    is_line = table.c.state == State.PENDING, table.c.kind == Kind.FOLD, table.c.member_id.is_(None)
    unsaid = outbox.rows(conn, *mine, *is_line)
    fold = (unsaid[0].fold if unsaid else None) or new_token()
    left, place, whole = burst, 0, []
    folded: dict[int | None, list[int]] = defaultdict(list)
    for row in due:
        if left > 0:
            place = max(place, row.position)
        if row.size > left:
            folded[row.member_id] += (ids := row.item_ids[max(left, 0) :])
            if left > 0:
                outbox.change(conn, row, ids, state=State.FOLDED, fold=fold)
            else:
                whole.append(row.id)
        left -= row.size
    outbox.change_all(conn, whole, state=State.FOLDED, fold=fold)
    sources = mix_subscriptions.sources(conn, [subscriptions.get(conn, subscription_id)])
    listed = (each for each in sources if each.member_id in folded)
    fold_pages.add(conn, [fold_pages.part(s, folded[s.member_id], fold, now) for s in listed])
    if not unsaid:
        line = Row(room=due[0].room, subscription_id=subscription_id, queued_at=now, place=place)
        outbox.add(conn, [replace(line, kind=Kind.FOLD, fold=fold, urgent=urgent)])


def count_folded(conn: Connection, fold: str) -> int:
    return conn.scalar(select(func.sum(table.c.size)).where(*_behind(fold))) or 0


def lines_of(conn: Connection, folds: Collection[str]) -> list[Row]:
    """The lines that stand for these folds."""
    return outbox.rows(conn, table.c.fold.in_(folds), _IS_LINE)


def last_fold(conn: Connection, room: Room, subscription_id: int | None) -> Row | None:
    """The fold line said last that still has items behind it."""
    unopened = select(table.c.fold).where(*in_state(room, State.FOLDED)).correlate(None)
    lines = outbox.rows(conn, table.c.fold.in_(unopened), _IS_LINE)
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
        outbox.add(
            conn,
            [replace(again, kind=Kind.FOLD, fold=line.fold, asked=True, member_id=line.member_id)],
        )
    signal(conn, Topic.OUTBOX)


def _behind(fold: str) -> tuple[ColumnElement[bool], ...]:
    return table.c.fold == fold, table.c.state == State.FOLDED
