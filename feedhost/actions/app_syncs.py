"""Keeps an app that asks only for what is new from losing items.

Times cannot say what an app has had. Its clock may be fast, an item is stamped before it is
committed, and a feed that the user has just followed may have been stored long ago for somebody
else. So each listing notes how far the ids had come, for its token and scope, and then:

- a listing of what is new since some time also has what that app has not been offered yet;
- marking everything as read leaves out what that app has not been offered yet.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import app_items, marking
from feedhost.actions.core import Core
from feedhost.store.readers import app_syncs, read_state, selections
from feedhost.store.readers.app_syncs import Reach, Sync
from feedhost.store.readers.selections import Selection
from feedhost.store.readers.users import User

EVERYTHING = "all"
COUNTS = "counts"  # the app was told how many there are, so its user may mark them all
_SPARSEST = 20  # ids that are looked at for each one that is listed, before asking feed by feed


def feed_scope(feed_id: int) -> str:
    return f"feed {feed_id}"


def folder_scope(folder: str) -> str:
    return f"folder {folder}"


class Wanted(Struct, frozen=True):
    """A page of items, in the order in which they were stored."""

    selection: Selection
    scope: str | None  # None unless it selects all that is unread in a scope
    since: int | None
    oldest_first: bool
    past: int | None  # the last id of the page before
    most: int


class Page(Struct, frozen=True):
    ids: list[int]
    more: bool
    sync: Sync | None  # to be saved for the scope


def page(conn: Connection, user: User, token_id: int, wanted: Wanted) -> Page:
    selection, since = wanted.selection, wanted.since
    if wanted.oldest_first:
        selection = replace(selection, after_id=wanted.past)
    else:
        selection = replace(selection, before_id=wanted.past)
    to_save, parts = None, []
    if wanted.scope:
        # Before the items are read, so that it never covers one that they lack.
        sync, changed = _advanced(conn, user, token_id, wanted.scope, since)
        to_save = sync if changed and wanted.past is None else None
        if since:
            parts += _not_offered(conn, user, selection, sync)
    if not since:
        parts.append(selection)
    elif selection.unread is not None or selection.flagged is not None:
        parts.append(replace(selection, changed_since=since))  # it may have been marked since
    elif first := selections.first_found(conn, since):
        parts.append(_within(replace(selection, found_since=since), after=first - 1))
    found = {each for part in parts for each in _ids(conn, user, part, wanted)}
    ids = sorted(found, reverse=not wanted.oldest_first)
    return Page(ids[: wanted.most], len(ids) > wanted.most, to_save)


def _ids(conn: Connection, user: User, selection: Selection, wanted: Wanted) -> list[int]:
    """One more than a page has, if there are so many."""
    down, most = not wanted.oldest_first, wanted.most + 1
    listed = partial(selections.ids, conn, user, order="id", descending=down, limit=most)
    if wanted.past:
        # The nearest ids mostly fill it. To read all the feeds for each page would be quadratic.
        span = min(most * _SPARSEST, selections.FEW_IDS)
        near = listed(_within(selection, wanted.past - span, wanted.past + span))
        if len(near) == most:
            return near
    return listed(selection)


def _within(selection: Selection, after: int, before: int | None = None) -> Selection:
    befores = [each for each in (selection.before_id, before) if each]
    after = max(selection.after_id or 0, after)
    return replace(selection, after_id=after, before_id=min(befores, default=None))


class Catching(Struct, frozen=True):
    """A listing by `changed_since` or `after_id`, with what those alone would miss."""

    selection: Selection
    to_save: dict[str, Sync]  # by scope
    to_save_if_whole: dict[str, Sync]  # if the answer has all that is selected


def catch_up(
    conn: Connection, user: User, token_id: int, scope: str, selection: Selection, offset: int
) -> Catching:
    """For apps that page by offset. Call it before reading the items.

    Scripts rely on these bounds, so only what an app cannot have had is added.
    """
    by_time, by_id = f"changed in {scope}", f"after id in {scope}"
    since, after = selection.changed_since, selection.after_id
    now = app_syncs.reach_now(conn, user)
    known = {name: was for name in (by_time, by_id) if (was := app_syncs.get(conn, token_id, name))}
    syncs = {name: Sync(now, None, now) for name in (by_time, by_id) if name not in known}
    if since and (was := known.get(by_time)):
        syncs[by_time] = sync = _next(was, now, since)
        selection = replace(selection, last_seen=sync.earlier.item)
    if after and (was := known.get(by_id)) and _has_all_unread(replace(selection, after_id=None)):
        syncs[by_id], selection = _with_older_items(conn, user, was, now, selection, offset)
    whole = {}
    if not offset and _has_all_unread(selection):
        whole = {name: _next(was, now, None) for name, was in known.items()}

    def changes(syncs: dict[str, Sync]) -> dict[str, Sync]:
        return {name: sync for name, sync in syncs.items() if _differs(known.get(name), sync)}

    return Catching(selection, changes(syncs), changes(whole))


def _with_older_items(
    conn: Connection, user: User, was: Sync, now: Reach, selection: Selection, offset: int
) -> tuple[Sync, Selection]:
    """With those of feeds that were followed since, whose ids may be below `after_id`."""
    after = selection.after_id or 0
    if was.since and after < was.since:
        new = app_syncs.feeds_followed_after_item(conn, user, was.earlier, was.since)
        if new and selections.count(conn, user, Selection(feed_ids=new, item_ids=[after])):
            # The app goes on from the last of those items that it got.
            return was, replace(selection, after_id=was.since, also_after=(after, new))
    # They are given once, or an app that asks until nothing is left would never stop.
    sync = was if offset else Sync(Reach(*map(max, now, was.reach)), after, was.reach)
    new = app_syncs.feeds_followed_after_item(conn, user, sync.earlier, after)
    return sync, replace(selection, also_after=(0, new) if new else None)


def counted(conn: Connection, user: User, token_id: int) -> Sync | None:
    """What to save for `COUNTS`. Call it before counting."""
    sync, changed = _advanced(conn, user, token_id, COUNTS, None)
    return sync if changed else None


def _advanced(
    conn: Connection, user: User, token_id: int, scope: str, since: int | None
) -> tuple[Sync, bool]:
    """How the scope stands after this request, and whether that needs saving."""
    now = app_syncs.reach_now(conn, user)
    if not (was := app_syncs.get(conn, token_id, scope)):
        return Sync(now, since, now), True
    sync = _next(was, now, since)
    return sync, _differs(was, sync)


def _next(was: Sync, now: Reach, since: int | None) -> Sync:
    now = Reach(*map(max, now, was.reach))
    # A further page, or a second try, has the same `since`, and so is given the same items.
    return replace(was, reach=now) if since in (None, was.since) else Sync(now, since, was.reach)


def _differs(was: Sync | None, sync: Sync) -> bool:
    """`since` matters only with items to add, and so an idle sync writes nothing."""
    return not was or (sync.reach, sync.earlier) != (was.reach, was.earlier)


def _has_all_unread(selection: Selection) -> bool:
    return selection == Selection(feed_ids=selection.feed_ids, unread=selection.unread or None)


def _not_offered(conn: Connection, user: User, selection: Selection, sync: Sync) -> list[Selection]:
    parts = []
    if sync.reach.item > sync.earlier.item:
        parts.append(_within(selection, after=sync.earlier.item))
    if sync.reach.subscription > sync.earlier.subscription:
        new = app_syncs.feeds_followed_after(conn, user, sync.earlier)
        chosen = new if selection.feed_ids is None else new.intersection(selection.feed_ids)
        parts.append(replace(selection, feed_ids=chosen))
    return parts


async def mark_all_read(
    core: Core, user: User, token_id: int, selection: Selection, until: int | None
) -> None:
    """Of the items stored up to the second `until`, those that this app has been offered.

    One that has been offered none of the feeds, such as a script, is taken at its word.
    """
    if selection.unread is False:
        return
    bounds = await core.store.read(_bounds, user, token_id, selection, until)
    for upto, feed_ids in bounds.items():
        if selection.flagged:
            unread = replace(selection, feed_ids=feed_ids, unread=True, before_id=upto + 1)
            ids = await core.store.read(selections.ids, user, unread)
            await marking.mark_items(core, user, ids, unread=False)
        else:
            await marking.mark_feeds_read(core, user, upto, feed_ids)


def _bounds(
    conn: Connection, user: User, token_id: int, selection: Selection, until: int | None
) -> dict[int, Sequence[int]]:
    """The feeds to mark, by the last item to mark in them."""
    last = read_state.last_item_id(conn)
    if until:
        later = Selection(feed_ids=selection.feed_ids, found_since=until + 1)
        for first in selections.ids(conn, user, later, order="id", descending=False, limit=1):
            last = min(last, first - 1)
    syncs = app_syncs.of_token(conn, token_id)
    offered: dict[int, int] = {}
    for each in app_items.feeds_of(conn, user):
        if selection.feed_ids is None or each.feed_id in selection.feed_ids:
            scopes = EVERYTHING, COUNTS, feed_scope(each.feed_id), *map(folder_scope, each.folders)
            reached = [syncs[scope].reach for scope in scopes if scope in syncs]
            items = [reach.item for reach in reached if reach.subscription >= each.id]
            offered[each.feed_id] = max(items, default=0)
    bounds, has_listed = defaultdict(list), any(offered.values())
    for feed_id, item in offered.items():
        if upto := min(last, item) if has_listed else last:
            bounds[upto].append(feed_id)
    return dict(bounds)
