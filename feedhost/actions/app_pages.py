"""Pages of items by offset, for which the database must sort and count all that are selected.

To do so for each page would make a long sync quadratic. So a page reads as many ids ahead as it
skips, and later pages are cut from those while nothing has changed for the user.
"""

from collections import deque
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.store.readers import app_syncs, selections
from feedhost.store.readers.selections import Order, Selection
from feedhost.store.readers.users import User

KEPT_SECONDS = 60
MOST_KEPT = 32  # over all users. Each has at most half of a listing's ids, at eight bytes


class Listing(Struct, frozen=True):
    user: User
    selection: Selection
    order: Order
    descending: bool


class Page(Struct, frozen=True):
    ids: Sequence[int]
    feed_ids: set[int]  # theirs, and perhaps more
    total: int  # on all pages


class _Stretch(Struct, frozen=True):
    listing: Listing
    offset: int
    ids: Sequence[int]
    total: int
    read_at: int
    last_item: int

    def ids_at(self, offset: int, limit: int | None) -> Sequence[int]:
        """No ids, unless it has the whole page."""
        end = min(offset + limit, self.total) if limit else self.total
        is_inside = self.offset <= offset < end <= self.offset + len(self.ids)
        return self.ids[offset - self.offset : end - self.offset] if is_inside else ()


class OffsetPages:
    """Threads may share it."""

    def __init__(self) -> None:
        self._kept: deque[_Stretch] = deque(maxlen=MOST_KEPT)  # the latest first

    def page(
        self, conn: Connection, listing: Listing, offset: int, limit: int | None, now: float
    ) -> Page:
        kept = next((each for each in self._kept.copy() if each.listing == listing), None)
        if kept and (ids := kept.ids_at(offset, limit)) and _is_current(conn, kept, now):
            # Items also leave with no time noted, as when they expire or their feed is left.
            # They all still meet `changed_since`, which would look at all that has changed.
            still = replace(listing.selection, item_ids=list(ids), changed_since=None)
            by_feed = selections.count_by_feed(conn, listing.user, still)
            if sum(by_feed.values()) == len(ids):
                return Page(ids, set(by_feed), kept.total)
        return self._read(conn, listing, offset, limit, now)

    def _read(
        self, conn: Connection, listing: Listing, offset: int, limit: int | None, now: float
    ) -> Page:
        user, selection, most = listing.user, listing.selection, limit and limit + offset
        last_item = app_syncs.reach_now(conn, user).item
        ids, feed_ids = selections.ids_and_feeds(
            conn,
            user,
            selection,
            order=listing.order,
            descending=listing.descending,
            limit=most,
            offset=offset,
        )
        is_last = len(ids) != most and (ids or not offset)
        total = offset + len(ids) if is_last else selections.count(conn, user, selection)
        if limit and len(ids) > limit:
            self._kept.appendleft(_Stretch(listing, offset, ids, total, int(now), last_item))
        return Page(ids[:limit], feed_ids, total)


def _is_current(conn: Connection, kept: _Stretch, now: float) -> bool:
    changes = Selection(changed_since=kept.read_at, last_seen=kept.last_item)
    is_recent = 0 <= now - kept.read_at < KEPT_SECONDS
    return is_recent and not selections.count(conn, kept.listing.user, changes)
