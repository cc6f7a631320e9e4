"""Keeps an app that syncs by the clock from losing items.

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
    now = Reach(*map(max, now, was.reach))
    # A further page, or a second try, has the same `since`, and so is given the same items.
    sync = replace(was, reach=now) if since in (None, was.since) else Sync(now, since, was.reach)
    return sync, (sync.reach, sync.earlier) != (was.reach, was.earlier)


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

    A token that has never listed anything is a script's, which is taken at its word.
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
    bounds = defaultdict(list)
    for each in app_items.feeds_of(conn, user):
        if selection.feed_ids is None or each.feed_id in selection.feed_ids:
            scopes = EVERYTHING, COUNTS, feed_scope(each.feed_id), *map(folder_scope, each.folders)
            reached = [syncs[scope].reach for scope in scopes if scope in syncs]
            offered = max((r.item for r in reached if r.subscription >= each.id), default=0)
            if upto := min(last, offered) if syncs else last:
                bounds[upto].append(each.feed_id)
    return dict(bounds)
