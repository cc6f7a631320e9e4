"""What each feed has listed, as hashes that identity compares."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, Select, bindparam, or_, select

from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry
from feedhost.store.engine.rows import among_given, insert_tuples
from feedhost.store.schema.feeds import seen_entries

New = tuple[int, int, int, EntryHashes]  # a feed's id, an item's id, a fingerprint and hashes

_OF_FEED = seen_entries.c.feed_id == bindparam("feed")
_LISTED = seen_entries.c.listed.is_not(None)
_FINGERPRINTS = select(seen_entries.c.listed).where(_OF_FEED, _LISTED)
_KNOWN = select(*seen_entries.c["item_id", "listed", *EntryHashes.__struct_fields__]).where(
    _OF_FEED
)
_CHANGE = seen_entries.update().where(_OF_FEED, seen_entries.c.item_id == bindparam("item"))
_COMPARED = ("guid", "link", "title", "text")
_SPARE_ROWS = 100


def _has(part: str) -> ColumnElement[bool]:
    return among_given(seen_entries.c[part], f"{part}s")


_NOW_LISTED = _KNOWN.where(_LISTED)
_SIMILAR = (
    _KNOWN.where(~_LISTED, seen_entries.c.item_id < bindparam("before"), or_(*map(_has, _COMPARED)))
    .order_by(seen_entries.c.item_id.desc())
    .limit(bindparam("most"))
)
_SAME_DATE = _KNOWN.where(~_LISTED, _has("date"), or_(*map(_has, _COMPARED)))


def fingerprints(conn: Connection, feed_id: int) -> frozenset[int]:
    """Of the entries that the feed listed last."""
    return frozenset(conn.scalars(_FINGERPRINTS, {"feed": feed_id}).all())


def related(conn: Connection, feed_id: int, entries: Sequence[EntryHashes]) -> list[SeenEntry]:
    """What the feed listed last, and whatever older shares a hash with one of the entries.

    A hash that many have, such as the text "Comments", identifies nothing by itself. So only the
    latest few with it are read, and those that also have an entry's date.
    """
    found = _read(conn, _NOW_LISTED, feed=feed_id)
    wanted = {name: {getattr(each, name) for each in entries} - {None} for name in _COMPARED}
    common: dict[str, set[int]] = {name: set() for name in _COMPARED}
    before, most = 2**62, len(entries) + _SPARE_ROWS
    while any(wanted.values()):
        page = _read(conn, _SIMILAR, feed=feed_id, before=before, most=most, **_lists(wanted))
        found += page
        if len(page) < most:
            break
        before = page[-1].item_id
        for name in _COMPARED:
            counts = Counter(getattr(each.hashes, name) for each in page)
            common[name] |= {each for each in wanted[name] if counts[each] > 1}
            wanted[name] -= common[name]
    if any(common.values()) and (dates := [each.date for each in entries if each.date]):
        found += _read(conn, _SAME_DATE, feed=feed_id, dates=dates, **_lists(common))
    return list({each.item_id: each for each in found}.values())


def has_link(conn: Connection, feed_ids: Collection[int], link: int | None) -> bool:
    """Whether one of these feeds ever listed the link with this hash."""
    same = among_given(seen_entries.c.feed_id), seen_entries.c.link == link
    found = select(seen_entries.c.item_id).where(*same).limit(1)
    return conn.scalar(found, {"ids": list(feed_ids)}) is not None


def _lists(hashes: dict[str, set[int]]) -> dict[str, list[int]]:
    return {f"{name}s": list(values) or [0] for name, values in hashes.items()}


def _read(conn: Connection, query: Select[*tuple[Any, ...]], **values: object) -> list[SeenEntry]:
    rows = conn.execute(query, values).all()
    return [SeenEntry(item_id, listed, EntryHashes(*rest)) for item_id, listed, *rest in rows]


def add(conn: Connection, rows: Sequence[New]) -> None:
    flat = [(feed, item, listed, *astuple(hashes)) for feed, item, listed, hashes in rows]
    insert_tuples(conn, seen_entries, flat)


def change(conn: Connection, feed_id: int, changed: Sequence[SeenEntry]) -> None:
    if changed:
        conn.execute(
            _CHANGE,
            [
                {"feed": feed_id, "item": each.item_id, "listed": each.listed}
                | dict(zip(EntryHashes.__struct_fields__, astuple(each.hashes), strict=True))
                for each in changed
            ],
        )
