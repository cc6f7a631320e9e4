"""What each feed has listed, as hashes that identity compares."""

from collections.abc import Sequence

from msgspec.structs import astuple
from sqlalchemy import Connection, bindparam, or_, select

from feedhost.store.marks import Marks, Sighting
from feedhost.store.rows import insert_tuples
from feedhost.store.schema.feeds import sightings

New = tuple[int, int, int, Marks]  # a feed's id, an item's id, a fingerprint and marks

_OF_FEED = sightings.c.feed_id == bindparam("feed")
_LISTED = sightings.c.listed.is_not(None)
_FINGERPRINTS = select(sightings.c.listed).where(_OF_FEED, _LISTED)
_KNOWN = select(*sightings.c["item_id", "listed", *Marks.__struct_fields__]).where(_OF_FEED)
_CHANGE = sightings.update().where(_OF_FEED, sightings.c.item_id == bindparam("item"))
_COMPARED = ("guid", "link", "title", "text")
_RELATED = _KNOWN.where(
    or_(
        _LISTED,
        *(
            sightings.c[mark].in_(bindparam(f"{mark}s", expanding=True, literal_execute=True))
            for mark in _COMPARED
        ),
    )
)


def fingerprints(conn: Connection, feed_id: int) -> frozenset[int]:
    """Of the entries that the feed listed last."""
    return frozenset(conn.scalars(_FINGERPRINTS, {"feed": feed_id}))


def related(conn: Connection, feed_id: int, entries: Sequence[Marks]) -> list[Sighting]:
    """What the feed listed last, and whatever older shares a mark with one of the entries."""
    marks = {f"{name}s": [getattr(each, name) or 0 for each in entries] for name in _COMPARED}
    rows = conn.execute(_RELATED, {"feed": feed_id, **marks})
    return [Sighting(item_id, listed, Marks(*rest)) for item_id, listed, *rest in rows]


def add(conn: Connection, rows: Sequence[New]) -> None:
    flat = [(feed, item, listed, *astuple(marks)) for feed, item, listed, marks in rows]
    insert_tuples(conn, sightings, flat)


def change(conn: Connection, feed_id: int, changed: Sequence[Sighting]) -> None:
    if changed:
        conn.execute(
            _CHANGE,
            [
                {"feed": feed_id, "item": each.item_id, "listed": each.listed}
                | dict(zip(Marks.__struct_fields__, astuple(each.marks), strict=True))
                for each in changed
            ],
        )
