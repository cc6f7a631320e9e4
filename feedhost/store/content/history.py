"""Copies a feed's items to another feed, for subscriptions that leave it and keep its history.

The ids of the copies are reserved at the start, so they keep their order and come before all that
the new feed stores later. The newest are copied first, a short transaction at a time, and whatever
the followers have that names an item follows it. The new feed is not polled until that is done.
"""

from collections.abc import Callable, Collection, Mapping
from time import time
from typing import Any

from sqlalchemy import Column, Connection, Select, func, select

from feedhost.store.announcing import id_ranges, mix_subscriptions, outbox
from feedhost.store.announcing.fates import EVERY_ROOM
from feedhost.store.content import bodies, item_counters, items
from feedhost.store.content.packing import words_of
from feedhost.store.engine.rows import among, insert, insert_tuples
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.index import index_for
from feedhost.store.schema.changes import first_ids
from feedhost.store.schema.changes import history_copies as copies
from feedhost.store.schema.fates import dropped_items, fates
from feedhost.store.schema.feeds import feeds, seen_entries, stories
from feedhost.store.schema.feeds import items as item_table
from feedhost.store.schema.own_filters import own_filters
from feedhost.store.schema.readers import flags, read_marks, reads, users
from feedhost.store.schema.reading import playback
from feedhost.store.schema.rooms import outbox as outbox_table
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.schema.values import is_mix

ITEMS_AT_ONCE = 500
BYTES_AT_ONCE = 500_000  # compressed

_seen, _item = seen_entries.c, item_table.c


def begin(conn: Connection, source_id: int, feed_id: int) -> None:
    """The subscriptions have just been moved to the feed. It copies nothing yet."""
    of_source = select(func.count()).where(_seen.feed_id == source_id)
    if not (count := conn.scalar(of_source)):
        return
    ids = items.reserve_ids(conn, count)
    row = {"feed_id": feed_id, "source_id": source_id}
    conn.execute(copies.insert(), row | {"next_item": ids[0] - 1, "next_copy": ids[-1]})

    def boundary(upto: int) -> int:
        return ids[-1] - (conn.scalar(of_source.where(_seen.item_id > upto)) or 0)

    _carry_boundaries(conn, source_id, feed_id, boundary)
    _carry_rooms(conn, source_id, feed_id)
    signal(conn, Topic.FEEDS)


def is_waiting(conn: Connection) -> bool:
    return conn.scalar(select(copies.c.feed_id).limit(1)) is not None


def sources(conn: Connection) -> set[int]:
    """The feeds whose items are being copied."""
    return set(conn.scalars(select(copies.c.source_id)))


def published_ids(conn: Connection, ids: Collection[int]) -> dict[int, int]:
    """Each item's id as a mix gives it, which a copy takes over, or readers would see it twice."""
    found = conn.execute(select(first_ids).where(among(first_ids.c.item_id, ids)))
    return {each: each for each in ids} | dict(found.all())


def copy_some(conn: Connection, feed_id: int | None = None) -> bool:
    """Go on with this feed's copy, or with the latest. Returns False if there was none."""
    wanted = select(copies) if feed_id is None else select(copies).filter_by(feed_id=feed_id)
    if not (copy := conn.execute(wanted.order_by(copies.c.feed_id.desc()).limit(1)).first()):
        return False
    this = copies.c.feed_id == copy.feed_id
    batch, more = _next_batch(conn, copy.source_id, copy.next_item)
    new_ids = {old: copy.next_copy - at for at, old in enumerate(batch)}
    if new_ids:
        _copy_items(conn, copy.source_id, copy.feed_id, new_ids)
        _carry_reading(conn, copy.source_id, copy.feed_id, new_ids)
        _carry_announcing(conn, copy.feed_id, new_ids)
    if more:
        rest = {"next_item": batch[-1] - 1, "next_copy": copy.next_copy - len(batch)}
        conn.execute(copies.update().where(this), rest)
    else:
        conn.execute(copies.delete().where(this))
        # An app that synced meanwhile got only some of the items.
        conn.execute(
            subscriptions.update().filter_by(feed_id=copy.feed_id).values(changed_at=time())
        )
        signal(conn, Topic.FEEDS)
    return True


def _next_batch(conn: Connection, source_id: int, upto: int) -> tuple[list[int], bool]:
    """Ids, newest first, and whether others may remain. An entry outlives its pruned item."""
    found = conn.execute(
        select(_seen.item_id, func.coalesce(func.length(_item.body), 0))
        .outerjoin_from(seen_entries, item_table, _item.id == _seen.item_id)
        .where(_seen.feed_id == source_id, _seen.item_id <= upto)
        .order_by(_seen.item_id.desc())
        .limit(ITEMS_AT_ONCE)
    ).all()
    batch, size = list[int](), 0
    for item_id, length in found:
        if size > BYTES_AT_ONCE:
            return batch, True
        batch.append(item_id)
        size += length
    return batch, len(batch) == ITEMS_AT_ONCE


def _copy_items(conn: Connection, source_id: int, feed_id: int, new_ids: Mapping[int, int]) -> None:
    def copied(key: Column[int]) -> list[dict[str, Any]]:
        table = key.table
        found = select(table).where(table.c.feed_id == source_id, among(key, new_ids))
        rows = [
            row._asdict() | {"feed_id": feed_id, key.name: new_ids[getattr(row, key.name)]}
            for row in conn.execute(found.order_by(key))
        ]
        insert_tuples(conn, table, [tuple(row.values()) for row in rows])
        return rows

    copied(_seen.item_id)
    copied(stories.c.item_id)
    copied(dropped_items.c.item_id)
    words = [
        (row["id"], feed_id, words_of(bodies.entry(conn, row["body"]))) for row in copied(_item.id)
    ]
    index_for(conn).add(conn, words)
    item_counters.note_other_change(conn)
    signal(conn, Topic.ITEMS)
    followers = select(subscriptions.c.id).filter_by(feed_id=feed_id)
    if conn.scalar(followers.where(is_mix(subscriptions.c.room)).limit(1)):
        kept, firsts = {item_id for item_id, _, _ in words}, published_ids(conn, new_ids)
        rows = [(new, firsts[old]) for old, new in new_ids.items() if new in kept]
        insert_tuples(conn, first_ids, rows)


def _readers(feed_id: int) -> Select[int]:
    rooms = select(subscriptions.c.room).where(subscriptions.c.feed_id == feed_id)
    return select(users.c.id).where(users.c.room.in_(rooms))


def _carry_boundaries(
    conn: Connection, source_id: int, feed_id: int, boundary: Callable[[int], int]
) -> None:
    """What holds for all items up to an id."""
    theirs = read_marks.c.feed_id == source_id, read_marks.c.user_id.in_(_readers(feed_id))
    marks = conn.execute(select(read_marks.c.user_id, read_marks.c.upto).where(*theirs)).all()
    insert_tuples(conn, read_marks, [(user, feed_id, boundary(upto)) for user, upto in marks])
    theirs = own_filters.c.feed_id == source_id, own_filters.c.user_id.in_(_readers(feed_id))
    queries = conn.execute(select(*own_filters.c["user_id", "query"]).where(*theirs)).all()
    insert_tuples(conn, own_filters, [(user, feed_id, query, 0) for user, query in queries])
    moved = select(subscriptions.c.id, subscriptions.c.since_item).filter_by(feed_id=feed_id)
    for id_, since in conn.execute(moved).all():
        conn.execute(subscriptions.update().filter_by(id=id_), {"since_item": boundary(since or 0)})


def _carry_rooms(conn: Connection, source_id: int, feed_id: int) -> None:
    """What names the feed, of the rooms that hear it themselves or through a mix."""
    hearing = mix_subscriptions.hearing(conn, [feed_id])
    through_mixes = among(outbox_table.c.subscription_id, [each.id for each in hearing if each.via])
    theirs = outbox_table.update().where(through_mixes, outbox_table.c.member_id == source_id)
    conn.execute(theirs.values(member_id=feed_id))
    rooms = {EVERY_ROOM, *(each.room for each in hearing)}
    notes = select(fates).where(fates.c.feed_id == source_id, fates.c.room.in_(rooms))
    if rows := [row._asdict() | {"feed_id": feed_id} for row in conn.execute(notes)]:
        conn.execute(fates.insert(), rows)


def _carry_reading(
    conn: Connection, source_id: int, feed_id: int, new_ids: Mapping[int, int]
) -> None:
    for user in conn.scalars(_readers(feed_id)).all():
        mark = conn.scalar(select(read_marks.c.upto).filter_by(user_id=user, feed_id=feed_id)) or 0
        singly = select(reads.c.item_id).filter_by(user_id=user, feed_id=source_id)
        read = (new_ids[old] for old in conn.scalars(singly.where(among(reads.c.item_id, new_ids))))
        insert_tuples(conn, reads, [(user, feed_id, new) for new in read if new > mark])
        for table in (flags, playback):
            theirs = table.delete().where(table.c.user_id == user, among(table.c.item_id, new_ids))
            taken = conn.execute(theirs.returning(table)).all()
            if rows := [row._asdict() | {"item_id": new_ids[row.item_id]} for row in taken]:
                conn.execute(insert(conn, table).on_conflict_do_nothing(), rows)


def _carry_announcing(conn: Connection, feed_id: int, new_ids: Mapping[int, int]) -> None:
    def renumbered(text: str | None) -> list[int]:
        return sorted(new_ids.get(each, each) for each in id_ranges.unpack(text))

    its = outbox_table.c
    hearing = {each.id for each in mix_subscriptions.hearing(conn, [feed_id])}
    theirs = among(its.subscription_id, hearing) & (
        func.coalesce(its.member_id, feed_id) == feed_id
    )
    within = its.item_id <= max(new_ids), its.last_item_id >= min(new_ids)
    for row in outbox.rows(conn, theirs, *within):
        ids = renumbered(row.items)
        outbox.change(
            conn, row, (), item_id=ids[0], last_item_id=ids[-1], items=id_ranges.pack(ids)
        )
    notes = select(*fates.c["room", "day", "reason", "items"]).filter_by(feed_id=feed_id)
    for room, day, reason, before in conn.execute(notes).all():
        if (after := id_ranges.pack(renumbered(before))) != before:
            note = fates.update().filter_by(feed_id=feed_id, room=room, day=day, reason=reason)
            conn.execute(note, {"items": after})
    if unannounced := conn.scalar(select(feeds.c.unannounced).filter_by(id=feed_id)):
        this = feeds.update().filter_by(id=feed_id)
        conn.execute(this.values(unannounced=id_ranges.pack(renumbered(unannounced))))
