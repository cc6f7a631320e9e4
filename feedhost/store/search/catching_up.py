"""The daemon's job of indexing again the items of feeds whose secrets have changed."""

from feedhost.reactor import Reactor
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store
from feedhost.store.search import redacted


def redacting_job(reactor: Reactor, store: Store) -> Job:
    async def step() -> float | None:
        if not await store.read(redacted.is_behind):
            return None
        await store.write(redacted.catch_up)
        return 0

    job = Job(reactor, "keeping secrets out of the search index", step)
    store.on(Topic.FEEDS, job.wake)
    job.wake()
    return job
