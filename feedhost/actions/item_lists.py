"""The lists that a user reads: which items each has, and how they stand with that user."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.errors import NotFound
from feedhost.actions.search import search as search_ids
from feedhost.actions.sidebar import Sidebar
from feedhost.model import Item
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds, items
from feedhost.store.readers import read_state, unread_counts
from feedhost.store.readers.read_state import Position
from feedhost.store.readers.unread_counts import FollowedFeed
from feedhost.store.readers.users import User
from feedhost.store.search.queries import WINDOW


class UserItem(Struct, frozen=True):
    """An item as one user sees it."""

    item: Item
    source: str
    followed: bool
    unread: bool
    flagged: bool


class Page(Struct, frozen=True):
    items: list[UserItem]
    has_more: bool


def visible_items(conn: Connection, user: User, ids: Sequence[int], now: float) -> list[UserItem]:
    """Of those among the items that the user may see: their feeds', and those they flagged."""
    found = items.get(conn, ids)
    feed_ids = {item.feed_id for item in found}
    followers = subscriptions.of_feeds(conn, feed_ids)
    sources = {s.feed_id: s.title or s.name for s in followers if s.room == user.room}
    left = feeds.get(conn, feed_ids - sources.keys()) if len(sources) < len(feed_ids) else {}
    states = read_state.states(conn, user.id, ids)
    shown = []
    for item in found:
        unread, flagged = states.get(item.id, (False, False))
        if item.feed_id in sources:
            shown.append(UserItem(item, sources[item.feed_id], True, unread, flagged))
        elif flagged or read_state.was_just_unflagged(conn, user.id, item.id, now):
            feed = left[item.feed_id]
            shown.append(UserItem(item, feed.title or feed.host, False, False, flagged))
    return shown


def visible_item(conn: Connection, user: User, item_id: int, now: float) -> UserItem:
    if found := visible_items(conn, user, [item_id], now):
        return found[0]
    raise NotFound("actions.no_such_item")


def chosen_feeds(
    sidebar: Sidebar, feed_id: int | None = None, folder: str | None = None
) -> list[FollowedFeed]:
    """One feed, a folder's, or else all of the user's."""
    if feed_id is not None:
        if feed_id not in sidebar.feeds:
            raise NotFound("actions.feed_not_followed")
        return [sidebar.feeds[feed_id]]
    if folder is not None:
        if folder not in sidebar.folders:
            raise NotFound("actions.no_such_folder")
        return sidebar.folders[folder]
    return list(sidebar.feeds.values())


def newest(
    conn: Connection,
    user: User,
    followed: Sequence[FollowedFeed],
    before: Position | None,
    size: int,
    now: float,
    *,
    only_unread: bool,
) -> Page:
    if only_unread:
        ids = unread_counts.newest_unread(conn, user.id, followed, before, size + 1)
    else:
        ids = read_state.newest(conn, [each.feed_id for each in followed], before, size + 1)
    return _page(conn, user, ids, size, now)


def flagged(conn: Connection, user: User, before: Position | None, size: int, now: float) -> Page:
    return _page(conn, user, read_state.newest_flagged(conn, user.id, before, size + 1), size, now)


def search(
    conn: Connection,
    user: User,
    text: str,
    start: int,
    size: int,
    now: float,
    *,
    by_relevance: bool,
) -> Page:
    """In the user's feeds and flagged items. Run it through `Store.search`."""
    limit = min(start + size + 1, WINDOW)
    ids = search_ids(conn, user.room, text, limit, by_relevance=by_relevance, flagged_by=user.id)
    return _page(conn, user, ids[start:], size, now)


def _page(conn: Connection, user: User, ids: Sequence[int], size: int, now: float) -> Page:
    return Page(visible_items(conn, user, ids[:size], now), len(ids) > size)
