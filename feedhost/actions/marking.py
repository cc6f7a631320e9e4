"""Marks a user's items read, unread or flagged."""

from collections.abc import Collection, Mapping
from itertools import chain

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.actions.item_lists import visible_item, visible_items
from feedhost.model import Item
from feedhost.store.announcing import subscriptions
from feedhost.store.engine.rows import chunks
from feedhost.store.readers import item_changes, item_marks, marked_read, own_filters, read_state
from feedhost.store.readers.users import User, new_token

FEEDS_AT_ONCE = 1000
ITEMS_AT_ONCE = 5000
NAMED_AT_ONCE = 100  # items that are named one by one, and may each be of another feed
NOTED_AT_ONCE = 5000
_ROWS_LIKE_A_FEED = 100  # a feed's own statements take about as long as so many rows


class MarkedRead(Struct, frozen=True):
    count: int  # less those that a filter hides, which are marked too
    token: str  # with which to undo it


async def set_flag(core: Core, user: User, item_id: int, flagged: bool) -> None:
    await core.store.read(visible_item, user, item_id, core.now())
    await flag_items(core, user, [item_id], flagged=flagged)


async def flag_items(core: Core, user: User, item_ids: Collection[int], *, flagged: bool) -> None:
    """Passes over those that the user may not see."""

    def write(conn: Connection, ids: list[int]) -> None:
        now = core.now()
        changed = [e.item.id for e in visible_items(conn, user, ids, now) if e.flagged != flagged]
        for item_id in changed:
            read_state.set_flag(conn, user.id, item_id, flagged, now)
        item_changes.note(conn, user.id, changed, now)

    for ids in chunks(sorted(set(item_ids)), NAMED_AT_ONCE):
        await core.store.write(write, ids)


async def mark_read(core: Core, user: User, item: Item) -> None:
    await mark_items(core, user, [item.id], unread=False)


async def mark_unread(core: Core, user: User, item: Item) -> None:
    await mark_items(core, user, [item.id], unread=True)


async def mark_items(core: Core, user: User, item_ids: Collection[int], *, unread: bool) -> None:
    """Passes over those that are not in the user's feeds."""
    for ids in chunks(sorted(set(item_ids), reverse=unread), NAMED_AT_ONCE):
        while not await core.store.write(_mark, user, ids, unread, core):
            pass


def _mark(conn: Connection, user: User, ids: list[int], unread: bool, core: Core) -> bool:
    """Returns whether it is done; if not, call it again."""
    for feed_id, changed in item_marks.to_mark(conn, user, ids, unread=unread).items():
        if not unread:
            item_marks.mark_many_read(conn, user.id, feed_id, changed)
        elif not read_state.mark_many_unread(conn, user.id, feed_id, changed):
            return False
        item_changes.note(conn, user.id, changed, core.now())
    return True


async def _note_changes(core: Core, user: User, by_feed: Mapping[int, list[int]]) -> None:
    """After the marking, so that no app is told of a change and then finds none."""
    if not await core.store.read(item_changes.has_app, user.id):
        return
    for ids in chunks(chain.from_iterable(by_feed.values()), NOTED_AT_ONCE):
        await core.store.write(item_changes.note, user.id, ids, core.now())


async def mark_all_read(
    core: Core, user: User, upto: int, feed_id: int | None = None, folder: str | None = None
) -> MarkedRead:
    """In one feed, a folder, or else all feeds. Items stored after `upto` stay unread."""
    followed = await core.store.read(subscriptions.in_room, user.room)
    chosen = [
        each.feed_id
        for each in followed
        if feed_id in (None, each.feed_id) and folder in (None, *each.folders)
    ]
    return await mark_feeds_read(core, user, upto, chosen)


async def mark_feeds_read(core: Core, user: User, upto: int, chosen: Collection[int]) -> MarkedRead:
    """`chosen` are ids of feeds that the user follows."""
    token, count = new_token(), 0
    for feed_ids in chunks(chosen, FEEDS_AT_ONCE):
        if unread := await core.store.read(read_state.unread_by_feed, user.id, feed_ids, upto):
            count += await core.store.read(own_filters.count_shown, user.id, unread)
            await core.store.write(marked_read.note, user.id, token, unread)
        while not await core.store.write(read_state.mark_all_read, user.id, feed_ids, upto):
            pass
        await _note_changes(core, user, unread)
    return MarkedRead(count, token)


async def undo_mark_all_read(core: Core, user: User, token: str) -> int:
    """Makes those very items unread again, and counts those shown. Only the last is kept."""
    noted = await core.store.read(marked_read.get, user.id, token)
    if not noted:
        raise NotFound("reading.nothing_to_undo")
    parts = [(feed, part) for feed, ids in noted.items() for part in chunks(ids, ITEMS_AT_ONCE)]

    parts.reverse()  # a feed's highest ids first, so that its mark falls by steps
    while parts:
        del parts[: await core.store.write(_mark_some_unread, user, parts)]
    await _note_changes(core, user, noted)
    await core.store.write(marked_read.forget, user.id, token)
    return await core.store.read(own_filters.count_shown, user.id, noted)


def _mark_some_unread(conn: Connection, user: User, parts: list[tuple[int, list[int]]]) -> int:
    """Returns how many of the parts are done, after a short transaction's worth."""
    rows = 0
    for done, (feed_id, ids) in enumerate(parts):
        if rows >= ITEMS_AT_ONCE or not read_state.mark_many_unread(conn, user.id, feed_id, ids):
            return done
        rows += len(ids) + _ROWS_LIKE_A_FEED
    return len(parts)
