"""Closes a room's page to someone who is no longer seen as its operator."""

from feedhost.actions.core import Core
from feedhost.actions.room_access import drop_lost_ranks
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic

EVERY_SECONDS = 2


def watch_ranks(core: Core) -> Job:
    """It sleeps while nobody has such a right."""

    async def step() -> float | None:
        return EVERY_SECONDS if await drop_lost_ranks(core) else None

    job = Job(core.reactor, "watching operators' ranks", step)
    core.store.on(Topic.ROOMS, job.wake)
    core.networks.room_ready.add(job.wake)  # also when a network is taken over from another daemon
    job.wake()
    return job
