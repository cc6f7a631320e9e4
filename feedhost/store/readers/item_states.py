"""Items, how they stand with a user, and what that user calls their feeds."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection, bindparam, func, select

from feedhost.model import Entry, Item
from feedhost.store.content import bodies
from feedhost.store.engine.rows import among_given
from feedhost.store.readers.read_state import is_flagged, is_unread
from feedhost.store.readers.users import User
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import feeds, items
from feedhost.store.schema.rooms import subscriptions

MOST_DECODED = 200
LONGEST_DECODED = 10_000  # characters

_USER, _theirs = bindparam("user", type_=Id), subscriptions.c
_STATES = (
    select(
        items.c.id,
        items.c.feed_id,
        items.c.date,
        items.c.found,
        items.c.edited,
        items.c.body,
        func.coalesce(_theirs.title, feeds.c.title),
        func.coalesce(_theirs.name, feeds.c.host),
        _theirs.id.is_not(None),
        is_unread(_USER),
        is_flagged(_USER),
    )
    .join_from(items, feeds)
    .outerjoin(subscriptions, (_theirs.room == bindparam("room")) & (_theirs.feed_id == feeds.c.id))
    .where(among_given(items.c.id))
)

# By the stored body, which says all that is in them. A list's first page is shown again and again.
_decoded: dict[bytes, Entry] = {}

EntryOf = Callable[[Connection, int, bytes], Entry]  # from an item's id and stored body


def of(
    conn: Connection, user: User, ids: Sequence[int], entry_of: EntryOf | None = None
) -> list[tuple[Item, str, bool, bool, bool]]:
    """Those that exist, in order: each with its feed's title, and whether it is followed, unread
    and flagged."""
    rows = conn.execute(_STATES, {"user": user.id, "room": user.room, "ids": list(ids)}).all()
    read = entry_of or _entry
    found = {}
    for id_, feed, date, at, edited, body, title, name, followed, unread, flagged in rows:
        item = Item(id_, feed, date, at, edited, read(conn, id_, body))
        found[id_] = item, title or name, followed, unread, flagged
    return [found[each] for each in ids if each in found]


def _entry(conn: Connection, _: int, body: bytes) -> Entry:
    if (entry := _decoded.get(body)) is None:
        entry = bodies.entry(conn, body)
        if len(body) + len(entry.content or "") + len(entry.summary or "") < LONGEST_DECODED:
            if len(_decoded) >= MOST_DECODED:
                _decoded.clear()
            _decoded[body] = entry
    return entry
