"""A web user's own filter for a feed: judges items by it, in short turns."""

import time

from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.query.syntax import parse_stored
from feedhost.store.content import items
from feedhost.store.content.packing import subject_of
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store
from feedhost.store.readers import own_filters
from feedhost.store.readers.own_filters import OwnFilter

TURN_ITEMS, TURN_SECONDS = 300, 0.05
AWAITED_SECONDS = 2  # by whoever has just set a filter; the job does the rest


def judging_job(core: Core) -> Job:
    """Gives each filter that is behind a turn, until none is."""

    async def step() -> float | None:
        behind = await core.store.read(own_filters.behind)
        for each in behind:
            await _take_turn(core.store, each, core.now())
        return 0 if behind else None

    job = Job(core.reactor, "applying users' filters", step)
    for topic in (Topic.ITEMS, Topic.FEEDS):
        core.store.on(topic, job.wake)
    job.wake()
    return job


async def catch_up(core: Core, user_id: int, feed_id: int) -> None:
    give_up_at = time.monotonic() + AWAITED_SECONDS
    while time.monotonic() < give_up_at:
        behind = await core.store.read(own_filters.behind)
        if not (mine := [f for f in behind if (f.user_id, f.feed_id) == (user_id, feed_id)]):
            return
        await _take_turn(core.store, mine[0], core.now())


async def _take_turn(store: Store, which: OwnFilter, now: float) -> None:
    upto, failed = await store.search([f"filter of user {which.user_id}"], _judge, which, now)
    await store.write(own_filters.record, which, upto, failed)


def _judge(conn: Connection, which: OwnFilter, now: float) -> tuple[int, list[int]]:
    """The last id that was judged, and those that failed."""
    query, give_up_at = parse_stored(which.query), time.monotonic() + TURN_SECONDS
    ids, failed = own_filters.unjudged(conn, which, TURN_ITEMS), []
    for item in items.get(conn, ids):
        if not subject_of(item.entry, item.date).matches(query, which.name, which.title, now):
            failed.append(item.id)
        if time.monotonic() > give_up_at:
            return item.id, failed
    return max(ids, default=which.upto), failed
