"""Running work: side by side, in queues that keep their order, and on timers."""

from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any, TypeVar

from twisted.internet.defer import Deferred, FirstError, gatherResults
from twisted.internet.interfaces import IDelayedCall

from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.sdk.declarations import Hook

Job = Callable[[], Awaitable[object]]
T = TypeVar("T")


async def together(coroutines: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Raises the first error as it is, so a cancellation stays one."""
    running = [Deferred.fromCoroutine(coroutine) for coroutine in coroutines]
    try:
        return await gatherResults(running, consumeErrors=True)
    except FirstError as first:
        first.subFailure.raiseException()


class Backlog:
    """Jobs that run one at a time. `attempt` runs one, and never raises."""

    def __init__(
        self, attempt: Callable[[Job], Awaitable[None]], overflowed: Callable[[], object]
    ) -> None:
        self._attempt = attempt
        self._overflowed = overflowed
        self._jobs: deque[Job] = deque()

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def add(self, job: Job) -> None:
        if len(self._jobs) >= limits.BACKLOG:
            self._overflowed()
            return
        self._jobs.append(job)
        if len(self._jobs) == 1:
            Deferred.fromCoroutine(self._work())

    async def _work(self) -> None:
        while self._jobs:
            await self._attempt(self._jobs[0])
            self._jobs.popleft()


class Timers:
    """Timers follow the wall clock, so neither a swap nor a restart moves or doubles them."""

    def __init__(self, reactor: Reactor, fire: Callable[[Hook, float], Awaitable[None]]) -> None:
        self._reactor = reactor
        self._fire = fire
        self._pending: dict[Hook, IDelayedCall] = {}
        self._running: set[str] = set()

    def keep(self, hooks: Iterable[Hook]) -> None:
        wanted = {hook for hook in hooks if hook.kind == "timer"}
        for hook in self._pending.keys() - wanted:
            self._pending.pop(hook).cancel()
        for hook in wanted - self._pending.keys():
            self._schedule(hook, 0)

    def _schedule(self, hook: Hook, last_turn: int) -> None:
        now = self._reactor.seconds()
        turn = int(now // hook.every) + 1
        turn += turn == last_turn  # it fired a moment early
        delay = max(0, turn * hook.every - now)
        self._pending[hook] = self._reactor.callLater(delay, partial(self._due, hook, turn))

    def _due(self, hook: Hook, turn: int) -> None:
        self._schedule(hook, turn)
        if hook.name not in self._running:
            Deferred.fromCoroutine(self._run(hook, turn * hook.every))

    async def _run(self, hook: Hook, due: float) -> None:
        self._running.add(hook.name)
        try:
            await self._fire(hook, due)
        finally:
            self._running.remove(hook.name)
