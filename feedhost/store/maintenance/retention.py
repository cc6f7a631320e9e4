"""Deletes expired rows, a few to a transaction."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, func, select, true, tuple_

from feedhost.config.duration import DAY, MINUTE
from feedhost.room import Room
from feedhost.store.announcing.outbox import UNSENT, State, waiting_rooms
from feedhost.store.content import bodies, item_counters
from feedhost.store.content.packing import words_of
from feedhost.store.engine.rows import among, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.index import index_for
from feedhost.store.maintenance.running_time import counters_under
from feedhost.store.readers.read_state import UNDO_SECONDS
from feedhost.store.schema.cluster import locks
from feedhost.store.schema.fates import dropped_items, fates, fold_pages
from feedhost.store.schema.feeds import counters, feeds, holds, items, seen_entries, stories
from feedhost.store.schema.plugins import after_store_tasks
from feedhost.store.schema.readers import flags, sessions
from feedhost.store.schema.rooms import outbox, subscriptions

ORPHAN_SECONDS = 30 * DAY
SENT_SECONDS = 8 * DAY  # a day longer than stories are recognised, and than fates are told
FOLD_SECONDS = 30 * DAY
LEFT_SECONDS = 30 * DAY
SESSION_GRACE_SECONDS = 30 * DAY  # an expired one opens nothing, but the clock may be wrong
ROWS_AT_ONCE = 200
_WANTED = "room wanted "

Keys = Sequence[Row[*tuple[Any, ...]]]


def _delete(conn: Connection, table: Table, which: ColumnElement[bool]) -> None:
    conn.execute(table.delete().where(which))


class Sweep(NamedTuple):
    """Rows to delete. They are looked for by a reader, so that writers never wait for that."""

    table: Table
    condition: ColumnElement[bool]
    remover: Callable[[Connection, Table, ColumnElement[bool]], None] = _delete

    def find(self, conn: Connection, after: Keys = ()) -> Keys:
        key = list(self.table.primary_key)
        onwards = tuple_(*key) > tuple(after[-1]) if after else true()
        found = select(*key).where(self.condition, onwards).order_by(*key)
        return conn.execute(found.limit(ROWS_AT_ONCE)).all()

    def remove(self, conn: Connection, found: Keys) -> None:
        """Only those that still qualify: one may have been flagged since it was found."""
        key = self.table.primary_key
        these = [column.in_({row[at] for row in found}) for at, column in enumerate(key)]
        self.remover(conn, self.table, and_(self.condition, *these))


def rooms_long_left(
    conn: Connection, running: int, is_wanted: Callable[[Room], bool]
) -> list[Room]:
    """The rooms with waiting lines that no daemon has wanted for LEFT_SECONDS of running time."""
    waiting = set(waiting_rooms(conn))
    wanted_at = {Room.parse(name): at for name, at in counters_under(conn, _WANTED).items()}
    for room in wanted_at.keys() - waiting:
        conn.execute(counters.delete().where(counters.c.name == f"{_WANTED}{room}"))
    for room in waiting:
        if room not in wanted_at or is_wanted(room):
            wanted_at[room] = running
            upsert(conn, counters, name=f"{_WANTED}{room}", value=running)
    return [room for room in waiting if running - wanted_at[room] > LEFT_SECONDS]


def sweeps(
    cutoff: Callable[[float], float], retention: float | None, left: Collection[Room] = ()
) -> list[Sweep]:
    """In the order in which they free each other's rows. `cutoff` turns an age into a stamp."""
    said = func.coalesce(outbox.c.sent_at, outbox.c.queued_at)
    old_lines = outbox.c.state.in_([State.SENT, State.FOLDED]) & (
        (said < cutoff(FOLD_SECONDS)) | (outbox.c.fold.is_(None) & (said < cutoff(SENT_SECONDS)))
    )
    unheard = UNSENT & outbox.c.room.in_(left)
    unflagged = ~select(flags.c.item_id).where(flags.c.item_id == items.c.id).exists()
    abandoned = feeds.c.orphaned_at < cutoff(ORPHAN_SECONDS)
    abandoned_ids = select(feeds.c.id).where(abandoned)
    empty = ~select(items.c.id).where(items.c.feed_id == feeds.c.id).exists()
    due = [
        Sweep(locks, locks.c.until < cutoff(DAY)),
        Sweep(holds, holds.c.until < cutoff(DAY)),
        Sweep(sessions, sessions.c.expires < cutoff(SESSION_GRACE_SECONDS)),
        Sweep(outbox, old_lines),
        Sweep(fold_pages, fold_pages.c.made_at < cutoff(FOLD_SECONDS)),
        Sweep(fates, fates.c.at < cutoff(SENT_SECONDS)),
        Sweep(dropped_items, dropped_items.c.found < cutoff(SENT_SECONDS)),
        Sweep(stories, stories.c.found < cutoff(SENT_SECONDS)),
        Sweep(outbox, unheard & (outbox.c.queued_at < cutoff(LEFT_SECONDS))),
        Sweep(flags, flags.c.removed_at < cutoff(UNDO_SECONDS)),
        Sweep(items, items.c.feed_id.in_(abandoned_ids) & unflagged, _delete_items),
        # A feed that stays for its flagged items keeps these, in case it is wanted again.
        Sweep(seen_entries, seen_entries.c.feed_id.in_(abandoned_ids.where(empty))),
        Sweep(feeds, abandoned & empty),
    ]
    if retention:
        expired = func.coalesce(items.c.edited, items.c.found) < cutoff(retention)
        awaited = (
            select(outbox.c.id)
            .join_from(subscriptions, outbox)
            .where(subscriptions.c.feed_id == items.c.feed_id, outbox.c.state != State.SENT)
            .where(_spans_item(outbox))
            .exists()
        )
        through_mix = select(outbox.c.id).where(
            outbox.c.member_id == items.c.feed_id, UNSENT, _spans_item(outbox)
        )
        on_page = select(fold_pages.c.id).where(
            fold_pages.c.feed_id == items.c.feed_id, _spans_item(fold_pages)
        )
        needed = awaited | through_mix.exists() | on_page.exists()
        due.append(Sweep(items, expired & unflagged & ~needed, _delete_items))
    return due


def _spans_item(table: Table) -> ColumnElement[bool]:
    return items.c.id.between(table.c.item_id, table.c.last_item_id)


def _delete_items(conn: Connection, table: Table, which: ColumnElement[bool]) -> None:
    rows = conn.execute(select(*items.c["id", "feed_id", "body"]).where(which)).all()
    index_for(conn).remove(
        conn, [(item, feed, words_of(bodies.entry(conn, body))) for item, feed, body in rows]
    )
    _delete(conn, table, among(items.c.id, [row.id for row in rows]))
    item_counters.note_other_change(conn)
    signal(conn, Topic.ITEMS)


def follow_clock(conn: Connection, now: float, jump: float, longest_retry: float) -> None:
    """Bring back the waits that a change of the clock has stretched, or shortened by `jump`."""
    if jump:
        for end in (holds.c.until, after_store_tasks.c.due):
            # One that was set since the jump, by the new time, must not be put off by it.
            by_old_time = end < now - min(jump / 2, MINUTE) if jump > 0 else true()
            conn.execute(end.table.update().where(by_old_time).values({end: end + jump}))
    conn.execute(holds.update().where(holds.c.until > now + DAY).values(until=now + DAY))
    stuck = outbox.c.state == State.PENDING, outbox.c.not_before > now + longest_retry
    conn.execute(outbox.update().where(*stuck, outbox.c.refusals > 0).values(not_before=now))
    early = outbox.c.state == State.GATHERED, outbox.c.queued_at > now
    conn.execute(outbox.update().where(*early).values(queued_at=now))
    signal(conn, Topic.OUTBOX)
    signal(conn, Topic.FEEDS)
