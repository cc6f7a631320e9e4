"""A background job whose steps wait on other servers, and so are not waited for at a stop."""

from collections.abc import Callable, Coroutine
from typing import Any

from twisted.internet.defer import CancelledError, Deferred

from feedhost.reactor import Reactor
from feedhost.store.engine.job import Job


class CancellableJob(Job):
    _stepping: Deferred[float | None] | None = None

    def __init__(
        self, reactor: Reactor, name: str, step: Callable[[], Coroutine[Any, Any, float | None]]
    ) -> None:
        async def cancellable() -> float | None:
            self._stepping = Deferred.fromCoroutine(step())
            try:
                return await self._stepping
            except CancelledError:
                return None

        super().__init__(reactor, name, cancellable)

    def stop(self) -> Deferred[None]:
        stopped = super().stop()
        if self._stepping:
            self._stepping.cancel()
        return stopped
