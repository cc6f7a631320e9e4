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
    before, last_item = await core.store.read(
        lambda conn: (feeds.fetch_times(conn, ids), items.last_id(conn))
    )
    await core.poller.refresh(ids, only_due=only_due, progress=progress)
    return await core.store.read(_outcome, before, last_item)


def _outcome(conn: Connection, before: dict[int, float | None], last_item: int) -> Refreshed:
    fetched = {id_ for id_, at in feeds.fetch_times(conn, before).items() if at != before[id_]}
    troubled = feeds.failing_or_asked(conn, before)
    return Refreshed(
        len(fetched),
        items.count_after(conn, fetched, last_item),
        [feed for feed in troubled if feed.error and feed.id in fetched],
        [feed for feed in troubled if feed.due_at in (feeds.ASKED, feeds.ASKED_AND_TAKEN)],
    )
