"""Fetching on request. The outcome is read from the store, since a daemon may do the work."""

from collections.abc import Callable, Collection

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.store.content import feeds, items
from feedhost.store.content.feeds import Feed


class Refreshed(Struct, frozen=True):
    fetched: int
    new: int  # items
    failed: list[Feed]
    held: list[Feed]  # whose hosts asked us to wait


async def refresh_feeds(
    core: Core, ids: Collection[int] | None, only_due: bool, progress: Callable[[int], None]
) -> Refreshed:
    before, had = await core.store.read(_states, ids)
    await core.poller.refresh(ids, only_due=only_due, progress=progress)
    after, has = await core.store.read(_states, list(before))
    fetched = [feed for feed in after.values() if feed.fetched_at != before[feed.id].fetched_at]
    return Refreshed(
        len(fetched),
        sum(max(has.get(feed.id, 0) - had.get(feed.id, 0), 0) for feed in fetched),
        [feed for feed in fetched if feed.error],
        [feed for feed in after.values() if feed.due_at in (feeds.ASKED, feeds.ASKED_AND_TAKEN)],
    )


def _states(
    conn: Connection, ids: Collection[int] | None
) -> tuple[dict[int, Feed], dict[int, int]]:
    """The feeds, and how many items each has."""
    found = {f.id: f for f in feeds.scheduled(conn)} if ids is None else feeds.get(conn, ids)
    return found, items.counts(conn, found)
