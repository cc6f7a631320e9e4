"""The lists that a user reads: which items each has, and how they stand with that user."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.errors import NotFound
from feedhost.actions.search import search as search_ids
from feedhost.actions.sidebar import Sidebar
from feedhost.model import Item
from feedhost.store.readers import item_states, read_state, unread_counts
from feedhost.store.readers.read_state import Position, Stretch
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


class Place(Struct, frozen=True):
    """Which page of a list. Without `at` it is the first."""

    at: Position | None = None
    above: bool = False  # whether the page ends just above `at`, rather than begins there
    opened: Position | None = None  # the page has this item, if need be by beginning with it
    kept: Sequence[Position] = ()  # items that stay in the list, though read or unflagged


class Page(Struct, frozen=True):
    items: list[UserItem]
    above: int | None  # the ids of the items on either side of it
    below: int | None
    start: int = 0  # how many results of a search come before it


def visible_items(
    conn: Connection,
    user: User,
    ids: Sequence[int],
    now: float,
    entry_of: item_states.EntryOf | None = None,
) -> list[UserItem]:
    """Of those among the items that the user may see: their feeds', and those they flagged."""
    shown = []
    for item, source, followed, unread, flagged in item_states.of(conn, user, ids, entry_of):
        if followed:
            shown.append(UserItem(item, source, True, unread, flagged))
        elif flagged or read_state.was_just_unflagged(conn, user.id, item.id, now):
            shown.append(UserItem(item, source, False, False, flagged))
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
    place: Place,
    size: int,
    now: float,
    *,
    only_unread: bool,
) -> Page:
    if only_unread:
        listed = partial(unread_counts.newest_unread, conn, user.id, followed)
    else:
        listed = partial(
            read_state.newest_shown, conn, user.id, [each.feed_id for each in followed]
        )
    return _page(conn, user, *ids_at(listed, place, size), now)


def has_items(conn: Connection, followed: Sequence[FollowedFeed]) -> bool:
    """Counting those that the user's filters hide."""
    return bool(read_state.newest(conn, [each.feed_id for each in followed], Stretch(None, 1)))


def flagged(conn: Connection, user: User, place: Place, size: int, now: float) -> Page:
    listed = partial(read_state.newest_flagged, conn, user.id)
    return _page(conn, user, *ids_at(listed, place, size), now)


def ids_at(
    listed: Callable[[Stretch], list[Position]], place: Place, size: int
) -> tuple[list[int], int | None, int | None]:
    """A page's ids, and those on either side. It is empty only if the whole list is."""
    kept = [*place.kept, *([place.opened] if place.opened else [])]

    def take(stretch: Stretch) -> list[Position]:
        return stretch.of([*listed(stretch), *kept])

    at = place.at
    found = [] if at and place.above else take(Stretch(at, size + 1))
    if at and not found:
        higher = take(Stretch(at, size, above=True))
        at = higher[-1] if len(higher) == size else None
        found = take(Stretch(at, size + 1))
    if place.opened and place.opened not in found[:size]:
        at = place.opened
        found = take(Stretch(at, size + 1))
    above = take(Stretch(at, 1, above=True)) if at else []
    ids = [item_id for _, item_id in found]
    return ids[:size], above[0][1] if above else None, next(iter(ids[size:]), None)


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
    start = start if start < len(ids) else max(len(ids) - size, 0)
    above, below = ids[start - 1] if start else None, next(iter(ids[start + size :]), None)
    return Page(visible_items(conn, user, ids[start : start + size], now), above, below, start)


def _page(
    conn: Connection, user: User, ids: list[int], above: int | None, below: int | None, now: float
) -> Page:
    return Page(visible_items(conn, user, ids, now), above, below)
