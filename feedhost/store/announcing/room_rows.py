"""All the rows that a room has, taken together: given to another room, or deleted."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Mapping

from msgspec.structs import asdict, replace
from sqlalchemy import Connection, bindparam, select, union

from feedhost.room import Room
from feedhost.store.announcing import fold_pages, outbox
from feedhost.store.announcing.fates import Fate
from feedhost.store.announcing.outbox import COPIED, Kind, Row, State
from feedhost.store.engine.rows import insert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.changes import ended_subscriptions
from feedhost.store.schema.cluster import relayed
from feedhost.store.schema.fates import fates
from feedhost.store.schema.rooms import outbox as outbox_table
from feedhost.store.schema.rooms import past_subscriptions, rooms, subscriptions, watches

# Rows that are about a room and a feed, and that outlast the subscription.
HISTORY = (past_subscriptions, ended_subscriptions, fates)

_its = subscriptions.c


def rooms_with_rows(conn: Connection) -> set[Room]:
    """Less web users and mixes."""
    named = union(*(select(table.c.room) for table in (subscriptions, watches, rooms)))
    return {room for room in conn.scalars(named) if room.is_spoken_to}


def give_subscription(conn: Connection, row_id: int, target: Room, name: str, copy: bool) -> int:
    """Its id there. It keeps its feed, and so the right to it, and any private mark of `target`."""
    row = conn.execute(select(subscriptions).where(_its.id == row_id)).one()._asdict()
    conn.execute(ended_subscriptions.delete().filter_by(room=target, feed_id=row["feed_id"]))
    past = past_subscriptions.delete().filter_by(room=target, feed_id=row["feed_id"])
    private = conn.scalar(past.returning(past_subscriptions.c.private)) or row["private"]
    row |= {"room": target, "name": name, "private": private}
    del row["id"]
    writing = subscriptions.insert() if copy else subscriptions.update().where(_its.id == row_id)
    return int(conn.execute(writing.values(row).returning(_its.id)).scalar_one())


def give_history(
    conn: Connection, source: Room, target: Room, but: Collection[int], copy: bool
) -> None:
    """Of all feeds `but` these."""
    for table in HISTORY:
        theirs = (row._asdict() for row in conn.execute(select(table).filter_by(room=source)))
        if rows := [row | {"room": target} for row in theirs if row["feed_id"] not in but]:
            for row in rows:
                if copy and row.get("fate") in (Fate.ANNOUNCED, Fate.FOLDED):
                    row["fate"] = Fate.COPIED
            conn.execute(insert(conn, table).on_conflict_do_nothing(), rows)


def give_outbox(
    conn: Connection,
    source: Room,
    target: Room,
    ids: Mapping[int, int],
    shared: Collection[int],
    copy: bool,
) -> int:
    """Returns how many lines wait. None is about an item that `target` has had, or will have.

    `ids` maps the subscriptions. `target` had the feeds of the `shared` ones already.
    """
    had = defaultdict(set)
    for row in outbox.rows(conn, outbox_table.c.room == target, outbox.OF_ITEMS):
        had[row.kind].update(row.item_ids)
    theirs, given = outbox.rows(conn, outbox_table.c.room == source), []
    for row in theirs:
        is_shared = row.subscription_id in shared
        if row.item_id is None:
            given += [] if is_shared and row.kind == Kind.NOTE else [row]
        elif not (is_shared and row.state == State.SENT):
            items = [each for each in row.item_ids if each not in had[row.kind]]
            given += [row.holding(items)] if items else []
    folds = {
        row.fold: secrets.token_urlsafe(16) if copy else row.fold
        for row in given
        if row.fold and row.item_id
    }
    # A line that only introduces or stands for items goes along if some of those do.
    has_news = any(row.item_id and row.state != State.SENT for row in given)
    given = [
        _for(row, target, ids[row.subscription_id], row.fold and folds.get(row.fold, row.fold))
        for row in given
        if (row.kind != Kind.FOLD or row.fold in folds) and (row.kind != Kind.HEADING or has_news)
    ]
    if copy:
        fold_pages.copy(conn, folds)
        marked = (replace(row, error=COPIED) if row.sent_at else row for row in given)
        outbox.add(conn, [replace(row, place=None) for row in marked])
    elif given:
        saving = outbox_table.update().where(outbox_table.c.id == bindparam("row"))
        conn.execute(saving, [asdict(row) | {"row": row.id} for row in given])
        signal(conn, Topic.OUTBOX)
    if not copy:
        conn.execute(outbox_table.delete().filter_by(room=source))
    return sum(row.size for row in given if row.state not in (State.SENT, State.FOLDED))


def _for(row: Row, room: Room, subscription_id: int, fold: str | None) -> Row:
    """One room's refusal says nothing of another."""
    not_before = 0 if row.refusals else row.not_before
    row = replace(row, room=room, subscription_id=subscription_id, fold=fold)
    return replace(row, refusals=0, error=row.error if row.sent_at else None, not_before=not_before)


def delete_rest(conn: Connection, room: Room) -> None:
    """What is left once the room follows nothing."""
    for table in (watches, rooms, *HISTORY):
        conn.execute(table.delete().filter_by(room=room))
    conn.execute(relayed.delete().filter_by(place=room))
    signal(conn, Topic.ROOMS)
