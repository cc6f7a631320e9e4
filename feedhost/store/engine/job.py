"""A background job that works from the database, and so can always simply run again."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from twisted.internet.defer import Deferred, succeed

from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor

log = logging.getLogger(__name__)

RETRY_SECONDS = 2


class Job:
    """Runs `step` when woken, and again after the seconds that it returns, never two at once."""

    def __init__(
        self, reactor: Reactor, name: str, step: Callable[[], Awaitable[float | None]]
    ) -> None:
        self._reactor = reactor
        self._name = name
        self._step = step
        self._timer: Any = None
        self._running: Deferred[None] | None = None
        self._again = False
        self._stopped = False
        self._failure: Problem | type[Exception] | None = None

    def wake(self, delay: float = 0) -> None:
        if self._running:
            self._again = True
        elif self._failure is None:  # after a failure, the retry keeps its own pace
            self._plan(delay)

    def stop(self) -> Deferred[None]:
        """Start no more steps. The result fires when a running one has finished."""
        self._stopped = True
        self._plan(None)
        return self._running or succeed(None)

    def _plan(self, delay: float | None) -> None:
        if self._timer and self._timer.active():
            if delay == 0 and self._timer.getTime() <= self._reactor.seconds():
                return
            self._timer.cancel()
        if delay is not None and not self._stopped:
            self._timer = self._reactor.callLater(
                max(delay, 0), lambda: Deferred.fromCoroutine(self._run())
            )

    async def _run(self) -> None:
        running = self._running = Deferred()
        self._again = False
        try:
            delay = await self._step()
        except Exception as error:
            failure = error.problem if isinstance(error, FeedhostError) else type(error)
            if failure != self._failure:
                unexpected = not isinstance(error, FeedhostError)
                log.error("%s will try again: %s", self._name, error, exc_info=unexpected)
            self._failure, self._again, delay = failure, False, RETRY_SECONDS
        else:
            if self._failure is not None:
                log.info("%s works again", self._name)
            self._failure = None
        self._running = None
        self._plan(0 if self._again else delay)
        running.callback(None)
