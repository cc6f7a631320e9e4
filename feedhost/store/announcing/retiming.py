"""Keeps a change of settings from setting off a digest.

A digest is due at its first time after its oldest item was gathered. By another time, zone or
period that may be in the past, so such items count as gathered at the change.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, select

from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.announcing.outbox import State
from feedhost.store.schema.rooms import outbox as table
from feedhost.store.schema.rooms import rooms, subscriptions

_GATHERED = (
    select(table.c.id, subscriptions.c.digest)
    .add_columns(*rooms.c["timezone", "digest_minute", "digest_weekday"])
    .join_from(table, subscriptions)
    .outerjoin(rooms, rooms.c.room == table.c.room)
    .where(table.c.state == State.GATHERED)
)


@contextmanager
def retiming(conn: Connection, now: float, only: Room | None = None) -> Iterator[None]:
    """Put this around whatever may change when a digest is due, in any room or `only` in one."""
    before = _schedules(conn, only)
    yield
    changed = [row for row, when in _schedules(conn, only).items() if when != before.get(row)]
    if changed:
        outbox.change_all(conn, changed, queued_at=now)


def _schedules(conn: Connection, only: Room | None) -> dict[int, object]:
    found = conn.execute(_GATHERED.where(table.c.room == only) if only else _GATHERED)
    return {row: (zone or "UTC", own or of_room) for row, own, zone, *of_room in found}
