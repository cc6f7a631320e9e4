"""Marks a user's items read, unread or flagged."""

from collections.abc import Collection

from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.item_lists import visible_item, visible_items
from feedhost.model import Item
from feedhost.store.announcing import subscriptions
from feedhost.store.engine.rows import chunks
from feedhost.store.readers import read_state
from feedhost.store.readers.users import User

FEEDS_AT_ONCE = 1000


async def set_flag(core: Core, user: User, item_id: int, flagged: bool) -> None:
    now = core.now()

    def write(conn: Connection) -> None:
        visible_item(conn, user, item_id, now)
        read_state.set_flag(conn, user.id, item_id, flagged, now)

    await core.store.write(write)


async def mark_read(core: Core, user: User, item: Item) -> None:
    """For an item that `visible_item` has given."""
    await core.store.write(read_state.mark_read, user.id, item.feed_id, item.id)


async def mark_unread(core: Core, user: User, item: Item) -> None:
    """For an item that `visible_item` has given."""
    while not await core.store.write(read_state.mark_unread, user.id, item.feed_id, item.id):
        pass


async def mark_items_read(core: Core, user: User, item_ids: Collection[int]) -> None:
    """Passes over those that the user may not see."""
    for ids in chunks(sorted(item_ids)):
        for each in await core.store.read(visible_items, user, ids, core.now()):
            if each.unread:
                await mark_read(core, user, each.item)


async def mark_all_read(
    core: Core, user: User, upto: int, feed_id: int | None = None, folder: str | None = None
) -> None:
    """In one feed, a folder, or else all feeds. Items stored after `upto` stay unread."""
    followed = await core.store.read(subscriptions.in_room, user.room)
    chosen = [
        each.feed_id
        for each in followed
        if feed_id in (None, each.feed_id) and folder in (None, *each.folders)
    ]
    for feed_ids in chunks(chosen, FEEDS_AT_ONCE):
        while not await core.store.write(read_state.mark_all_read, user.id, feed_ids, upto):
            pass
