"""What another reader said of its items, and how that becomes the user's marks here.

Its word is not trusted, so it changes only this user's marks. Its text goes only into a feed that
nobody follows or can share, where just the user's flag keeps an item and opens it.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, bindparam, select

from feedhost.formats.html import html_to_text
from feedhost.model import Entry, FeedRef
from feedhost.net.urls import host_of
from feedhost.query.words import Words
from feedhost.store.content import items
from feedhost.store.content.entry_hashes import EntryHashes
from feedhost.store.content.items import NewItem
from feedhost.store.engine.rows import among
from feedhost.store.moving import moved_feeds
from feedhost.store.moving.moved_feeds import MovedFeed
from feedhost.store.readers import item_changes, item_marks, read_state
from feedhost.store.schema.feeds import feeds, seen_entries
from feedhost.store.schema.feeds import items as item_table
from feedhost.store.schema.moving import moved_feeds as feed_table
from feedhost.store.schema.moving import moved_items as table
from feedhost.store.schema.readers import flags

PARTS = ("link", "title", "text", "date")  # the other reader gives no GUID
_SPARE_ROWS = 100
_SPARE_LETTERS = 100


class State(Struct, frozen=True, gc=False):
    read: bool
    starred: bool

    def __or__(self, other: "State") -> "State":
        return State(self.read or other.read, self.starred or other.starred)


class MovedItem(Struct, frozen=True, gc=False):
    """See store/schema/moving.py."""

    id: int
    hashes: EntryHashes
    state: State
    applied: State
    item_id: int | None
    copy_id: int | None


class Copy(Struct, frozen=True):
    moved_id: int
    date: int
    body: bytes
    words: Words


class Applied(NamedTuple):
    read: int
    flagged: int


_its = table.c
_CHANGE = table.update().where(_its.id == bindparam("row"))


def of_feed(conn: Connection, feed: MovedFeed) -> list[MovedItem]:
    return _read(conn, _its.moved_feed_id == feed.id)


def resembling(conn: Connection, feed: MovedFeed, ours: Collection[EntryHashes]) -> list[MovedItem]:
    """Some that share a hash with one of ours: all of them, unless very many share one."""
    found: dict[int, MovedItem] = {}
    for part in PARTS:
        if wanted := {getattr(each, part) for each in ours} - {None}:
            same = (_its.moved_feed_id == feed.id) & among(_its[part], wanted)
            found |= {row.id: row for row in _read(conn, same, len(ours) + _SPARE_ROWS)}
    return list(found.values())


def ours(
    conn: Connection, feed_id: int, ids: Collection[int] | None = None
) -> dict[int, EntryHashes]:
    """The hashes of a feed's stored items, or of some of them, by id."""
    seen = seen_entries.c
    found = (
        select(seen.item_id, *seen[PARTS])
        .join_from(seen_entries, item_table, item_table.c.id == seen.item_id)
        .where(seen.feed_id == feed_id, *([] if ids is None else [among(seen.item_id, ids)]))
    )
    return {item_id: EntryHashes(None, *parts) for item_id, *parts in conn.execute(found)}


def add(conn: Connection, feed: MovedFeed, new: Sequence[tuple[EntryHashes, State]]) -> None:
    rows = [
        {part: getattr(hashes, part) for part in PARTS} | {"read": s.read, "starred": s.starred}
        for hashes, s in new
    ]
    conn.execute(table.insert().values(moved_feed_id=feed.id), rows)


def change(conn: Connection, changed: Sequence[tuple[int, EntryHashes, State]]) -> None:
    rows = [
        {part: getattr(hashes, part) for part in PARTS}
        | {"row": moved_id, "read": state.read, "starred": state.starred}
        for moved_id, hashes, state in changed
    ]
    conn.execute(_CHANGE, rows)


def apply(conn: Connection, feed: MovedFeed, pairs: Mapping[int, int], now: float) -> Applied:
    """Mark our items as theirs were, each mark once. `pairs` has our id for each of their rows."""
    if not (pairs and feed.feed_id and moved_feeds.is_followed(conn, feed.id)):
        return Applied(0, 0)
    stored = read_state.states(conn, feed.user_id, pairs.values())
    rows = [row for row in _read(conn, among(_its.id, pairs)) if pairs[row.id] in stored]
    read = [pairs[row.id] for row in rows if row.state.read and not row.applied.read]
    starred = [pairs[row.id] for row in rows if row.state.starred and not row.applied.starred]
    # The flag moves from a copy to the item itself, unless that would lose some of its text.
    # Retention then deletes the copy.
    copies = _no_fuller(conn, {row.copy_id: pairs[row.id] for row in rows if row.copy_id})
    on_copies = flags.delete().where(
        flags.c.user_id == feed.user_id, among(flags.c.item_id, copies)
    )
    taken = conn.execute(on_copies.returning(flags.c.item_id, flags.c.removed_at)).all()
    for item_id in (*starred, *(copies[copy] for copy, removed_at in taken if not removed_at)):
        read_state.set_flag(conn, feed.user_id, item_id, True, now)
    item_changes.note(conn, feed.user_id, starred, now)
    if rows:
        done = _CHANGE.values(marked=_its.read, flagged=_its.starred, copy_id=None)
        conn.execute(done, [{"row": row.id, "item_id": pairs[row.id]} for row in rows])
    return Applied(mark_read(conn, feed, read, now), len(starred))


def _no_fuller(conn: Connection, copies: Mapping[int, int]) -> dict[int, int]:
    """Those of these copies whose item has as much."""
    entries = {item.id: item.entry for item in items.get(conn, [*copies, *copies.values()])}
    return {
        copy: item_id
        for copy, item_id in copies.items()
        if copy in entries and not is_fuller(entries[copy], entries[item_id])
    }


def is_fuller(theirs: Entry, own: Entry) -> bool:
    """As when their reader fetched the whole article. Each reader tidies a text in its own way."""
    html, own_html = (each.content or each.summary or "" for each in (theirs, own))
    if html.count("<img") > own_html.lower().count("<img") + len(own.pictures):
        return True
    return len(html_to_text(html)) > len(html_to_text(own_html)) + _SPARE_LETTERS


def mark_read(conn: Connection, feed: MovedFeed, ids: Collection[int], now: float) -> int:
    """Returns how many were unread."""
    states = read_state.states(conn, feed.user_id, ids) if ids else {}
    unread = [item_id for item_id, (is_unread, _) in states.items() if is_unread]
    if unread and feed.feed_id:
        item_marks.mark_many_read(conn, feed.user_id, feed.feed_id, unread)
        item_changes.note(conn, feed.user_id, unread, now)
    return len(unread)


def add_copies(
    conn: Connection, feed: MovedFeed, source: FeedRef, copies: Sequence[Copy], now: float
) -> int:
    """Store and flag starred items that we may not have whole. Returns how many that were."""
    these = among(_its.id, [each.moved_id for each in copies])
    wanted = set(conn.scalars(select(_its.id).where(these, ~_its.flagged)))
    if not (copies := [each for each in copies if each.moved_id in wanted]):
        return 0
    holder = _feed_of_copies(conn, feed, source, now)
    new = dict(zip(items.reserve_ids(conn, len(copies)), copies, strict=True))
    items.add(conn, [NewItem(id_, holder, c.date, c.body, c.words) for id_, c in new.items()], now)
    conn.execute(flags.insert().values(user_id=feed.user_id), [{"item_id": id_} for id_ in new])
    rows = [{"row": each.moved_id, "copy_id": id_} for id_, each in new.items()]
    conn.execute(_CHANGE.values(flagged=True), rows)
    return len(new)


def _feed_of_copies(conn: Connection, feed: MovedFeed, source: FeedRef, now: float) -> int:
    noted = select(feed_table.c.copies_id).where(feed_table.c.id == feed.id).scalar_subquery()
    # Retention deletes an empty one, and after a restore any other feed may have got its id.
    key = f"copies of {feed.id}"
    holder: int | None = conn.scalar(select(feeds.c.id).filter_by(id=noted, key=key))
    if holder is None:
        host = host_of(source.site or source.url)
        row = {"url": source.url, "host": host, "title": source.title, "site": source.site}
        unshared = {"key": key, "headers": "", "exclusive": True, "orphaned_at": now}
        holder = conn.execute(feeds.insert().returning(feeds.c.id), row | unshared).scalar_one()
        moved_feeds.change(conn, feed.id, copies_id=holder)
    return holder


def _read(conn: Connection, which: ColumnElement[bool], most: int | None = None) -> list[MovedItem]:
    names = ("id", "read", "starred", "marked", "flagged", "item_id", "copy_id", *PARTS)
    found = conn.execute(select(*_its[names]).where(which).order_by(_its.id.desc()).limit(most))
    return [
        MovedItem(id_, EntryHashes(None, *parts), State(r, s), State(m, f), item_id, copy_id)
        for id_, r, s, m, f, item_id, copy_id, *parts in found
    ]
