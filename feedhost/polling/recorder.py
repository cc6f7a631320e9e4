"""Gathers polls into transactions that are large enough to be quick, and short enough to share."""

import logging
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.defer import Deferred

from feedhost.polling.recording import MOST_WEIGHT, Poll, Recorded, in_parts
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.job import Job
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)

BATCH, BATCH_SECONDS = 90, 0.5
LIGHT = MOST_WEIGHT / 20  # a heavier poll is worth a transaction of its own

Write = Callable[[Connection, list[Poll]], list[Recorded]]


class _Waiting(NamedTuple):
    poll: Poll
    weight: float
    is_routine: bool
    done: Deferred[Recorded | None]


class Recorder:
    def __init__(
        self, reactor: Reactor, store: Store, write: Write, is_sweeping: Callable[[], bool]
    ) -> None:
        """`is_sweeping` says whether more polls are on their way."""
        self.error: StoreError | None = None  # why the last transaction failed
        self._reactor = reactor
        self._store = store
        self._write = write
        self._is_sweeping = is_sweeping
        self._waiting: deque[_Waiting] = deque()
        self._written_at = 0.0
        self._job = Job(reactor, "storing", self._step)

    async def record(self, poll: Poll, is_routine: bool) -> Recorded | None:
        """Return once it is on disk, however long the database is away. None if it was dropped.

        Nothing waits for a routine poll, so it may wait for others even when none is on its way.
        """
        results, is_routine = [], is_routine and poll.weight < LIGHT
        for part in in_parts(poll):
            waiting = _Waiting(part, part.weight, is_routine, Deferred())
            # News that a room is waiting for does not queue behind an import.
            (self._waiting.appendleft if _is_urgent(part) else self._waiting.append)(waiting)
            self._job.wake()
            results.append(await waiting.done)
        if (last := results[-1]) is None or len(results) == 1:
            return last
        new = [item_id for each in results if each for item_id in each.new]
        return replace(last, new=new)

    async def stop(self) -> None:
        await self._job.stop()

    async def _step(self) -> float | None:
        batch: list[_Waiting] = []
        weight = 0.0
        for each in self._waiting:
            if batch and weight + each.weight > MOST_WEIGHT:
                break
            batch.append(each)
            weight += each.weight
        if not batch:
            return None
        # Wait for others to join: a commit costs more than a poll, and gives the index a segment.
        patience = BATCH_SECONDS - abs(self._reactor.seconds() - self._written_at)
        full = len(batch) < len(self._waiting) or len(batch) >= BATCH or batch[0].poll.partial
        may_wait = self._is_sweeping() or all(each.is_routine for each in batch)
        if may_wait and patience > 0 and not (full or _is_urgent(batch[0].poll)):
            return patience
        try:
            results = await self._write_all([each.poll for each in batch])
        except StoreError as error:
            self.error = error
            raise
        self.error, self._written_at = None, self._reactor.seconds()
        written = {id(each) for each in batch}
        self._waiting = deque(each for each in self._waiting if id(each) not in written)
        by_feed = {each.after.id: each for each in results}
        for each in batch:
            each.done.callback(by_feed.get(each.poll.feed.id))
        return 0

    async def _write_all(self, polls: list[Poll]) -> list[Recorded]:
        try:
            return await self._write_once(polls)
        except StoreError:
            raise
        except Exception as error:
            if len(polls) > 1:
                return [each for poll in polls for each in await self._write_all([poll])]
            log.exception("storing %s failed unexpectedly", polls[0].feed.shown_url)
            failure = Attempt(
                error=Problem("polling.not_stored", {"exception": type(error).__name__})
            )
            return await self._write_once([Poll(polls[0].feed, failure)])

    async def _write_once(self, polls: list[Poll]) -> list[Recorded]:
        return await self._store.write_feeds([each.feed.id for each in polls], self._write, polls)


def _is_urgent(poll: Poll) -> bool:
    has_news = poll.changes is not None and any(each.is_news for each in poll.changes.arrivals)
    return has_news and poll.feed.is_awaited and poll.weight < LIGHT
