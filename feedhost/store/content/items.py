"""Stores and reads items, keeping the index in step."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct
from sqlalchemy import Connection, bindparam, func, select

from feedhost.model import Entry, Item
from feedhost.query.words import Words
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import bodies
from feedhost.store.content.entry_hashes import address_hash
from feedhost.store.content.packing import pack, words_of
from feedhost.store.engine.rows import among, among_given, chunks, insert_tuples
from feedhost.store.engine.side_by_side import overlap_of
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.index import index_for
from feedhost.store.schema.feeds import counters, feeds, items, seen_entries

_BY_IDS = select(*items.c["id", "feed_id", "date", "found", "edited", "body"]).where(
    items.c.id.in_(bindparam("ids"))
)
_SIZE = select(func.sum(func.length(items.c.body))).where(among_given(items.c.id))
_NEWEST = (
    select(items.c.id).order_by(items.c.date.desc(), items.c.id.desc()).limit(bindparam("most"))
)
_LATEST = _NEWEST.where(among_given(items.c.feed_id))
_LATEST_IN = _NEWEST.where(items.c.feed_id.in_(subscriptions.followed(bindparam("room"))))
_RESERVE = (
    counters.update()
    .where(counters.c.name == "items")
    .values(value=counters.c.value + bindparam("count"))
    .returning(counters.c.value)
)


class NewItem(Struct, frozen=True, gc=False):
    id: int
    feed_id: int
    date: int
    body: bytes  # packed, and not yet compressed
    words: Words
    revised: bool = False


def reserve_ids(conn: Connection, count: int) -> range:
    if overlap := overlap_of(conn):
        return overlap.reserve_ids(count)
    if (last := conn.scalar(_RESERVE, {"count": count})) is None:
        conn.execute(counters.insert(), {"name": "items", "value": (last := count)})
    return range(last - count + 1, last + 1)


def add(conn: Connection, new: Sequence[NewItem], now: float) -> None:
    if new:
        found = int(now)
        bodies.train_if_due(conn, max(i.id for i in new), [(i.feed_id, i.body) for i in new])
        stored = zip(new, bodies.compress(conn, [i.body for i in new]), strict=True)
        rows = [(i.id, i.feed_id, i.date, found, None, i.revised, body) for i, body in stored]
        insert_tuples(conn, items, rows)
        index_for(conn).add(conn, [(item.id, item.feed_id, item.words) for item in new])
        signal(conn, Topic.ITEMS)


def rewrite(
    conn: Connection, entries: dict[int, Entry], *, revised: bool, edited: float | None = None
) -> list[Item]:
    """Replace the entries of those items that still exist, and return them as they are now."""
    before, after = [], []
    changes = {"revised": revised} | ({} if edited is None else {"edited": int(edited)})
    for item in get(conn, sorted(entries)):
        entry = entries[item.id]
        (body,) = bodies.compress(conn, [pack(entry)])
        conn.execute(items.update().where(items.c.id == item.id), changes | {"body": body})
        old, new = words_of(item.entry), words_of(entry)
        if old != new:
            before.append((item.id, item.feed_id, old))
            after.append((item.id, item.feed_id, new))
        signal(conn, Topic.ITEMS)
    index_for(conn).remove(conn, before)
    index_for(conn).add(conn, after)
    return get(conn, entries)


def get(conn: Connection, ids: Iterable[int]) -> list[Item]:
    """The items that exist, in the order asked for."""
    wanted = list(ids)
    found = {
        item_id: Item(item_id, feed_id, date, seen, edited, bodies.entry(conn, body))
        for chunk in chunks(wanted)
        for item_id, feed_id, date, seen, edited, body in conn.execute(_BY_IDS, {"ids": chunk})
    }
    return [found[each] for each in wanted if each in found]


def stored_size(conn: Connection, ids: Collection[int]) -> int:
    return conn.scalar(_SIZE, {"ids": list(ids)}) or 0


def exists(conn: Connection, item_id: int) -> bool:
    return conn.scalar(select(items.c.id).where(items.c.id == item_id)) is not None


def revised_among(conn: Connection, ids: Collection[int]) -> set[int]:
    return set(conn.scalars(select(items.c.id).where(among(items.c.id, ids), items.c.revised)))


def latest(conn: Connection, feed_ids: Collection[int], limit: int) -> list[Item]:
    return get(conn, conn.scalars(_LATEST, {"ids": list(feed_ids), "most": limit}))


def latest_in(conn: Connection, room: Room, limit: int) -> list[Item]:
    return get(conn, conn.scalars(_LATEST_IN, {"room": room, "most": limit}))


def last_found(conn: Connection, feed_ids: Collection[int], limit: int) -> list[Item]:
    """Whatever their dates say."""
    ids = select(items.c.id).where(among(items.c.feed_id, feed_ids)).order_by(items.c.id.desc())
    return get(conn, conn.scalars(ids.limit(limit)))


def counts(conn: Connection, feed_ids: Collection[int]) -> dict[int, int]:
    counted = select(items.c.feed_id, func.count()).where(among(items.c.feed_id, feed_ids))
    return dict(conn.execute(counted.group_by(items.c.feed_id)).all())


def last_id(conn: Connection) -> int:
    return conn.scalar(select(func.max(items.c.id))) or 0


def count_after(conn: Connection, feed_ids: Collection[int], item_id: int) -> int:
    # The sum keeps the planner from reading all of these feeds' items.
    later = items.c.id > item_id, among(items.c.feed_id + 0, feed_ids)
    return conn.scalar(select(func.count()).where(*later)) or 0


def last_dates(conn: Connection, feed_ids: Collection[int]) -> dict[int, int | None]:
    newest = select(func.max(items.c.date)).where(items.c.feed_id == feeds.c.id).scalar_subquery()
    return dict(conn.execute(select(feeds.c.id, newest).where(among(feeds.c.id, feed_ids))).all())


def id_by_link(conn: Connection, link: str) -> int | None:
    """The last stored item with this link."""
    same = select(func.max(seen_entries.c.item_id)).where(seen_entries.c.link == address_hash(link))
    item_id: int | None = conn.scalar(same)
    return item_id
