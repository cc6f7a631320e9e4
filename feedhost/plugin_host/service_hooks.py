"""Keeps each plugin's services running, on the one daemon that holds their lock."""

import time
from collections.abc import Callable
from functools import partial

from feedhost.chat.pacing import SETTLED_AFTER, Backoff
from feedhost.plugin_host.process import PluginDeclined, PluginFailed
from feedhost.plugin_host.registry import Registry
from feedhost.plugin_host.runs import Run
from feedhost.plugin_host.supervisor import Supervisor
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.sdk.declarations import Hook
from feedhost.store.engine.job import Job
from feedhost.store.engine.locks import Locks

FIRST_RESTART, LONGEST_RESTART = 0.25, 60.0  # seconds

Declared = tuple[Supervisor, Hook]


class ServiceHooks:
    def __init__(self, reactor: Reactor, registry: Registry, locks: Locks) -> None:
        self._reactor = reactor
        self._registry = registry
        self._locks = locks
        self._declared: dict[str, Declared] = {}  # by the name of its lock
        self._keepers: dict[str, _Keeper] = {}
        self._stopping = False

    def start(self) -> None:
        self._registry.changed.add(self._follow)
        self._locks.observers.append(self._wake)
        self._follow()

    async def stop(self) -> None:
        """In the opposite order to the one they were declared in."""
        self._stopping = True
        for keeper in reversed(self._keepers.values()):
            await keeper.stop()

    def _follow(self) -> None:
        if self._stopping:
            return
        hooks = self._registry.hooks.of_kind("service")
        self._declared = {f"service:{pair[0].name}:{pair[1].name}": pair for pair in hooks}
        for lock in self._declared:
            if lock not in self._keepers:
                find = partial(lambda name: self._declared.get(name), lock)
                self._keepers[lock] = _Keeper(
                    self._reactor, self._registry, self._locks, lock, find
                )
            self._keepers[lock].resume_at = 0  # this may be the cure
        self._wake()

    def _wake(self) -> None:
        for keeper in self._keepers.values():
            keeper.job.wake()


class _Keeper:
    def __init__(
        self,
        reactor: Reactor,
        registry: Registry,
        locks: Locks,
        lock: str,
        find: Callable[[], Declared | None],
    ) -> None:
        self.job = Job(reactor, lock, self._step)
        self.resume_at = 0.0
        self._reactor = reactor
        self._registry = registry
        self._locks = locks
        self._lock = lock
        self._find = find
        self._run: Run | None = None
        self._started_at = 0.0
        self._backoff = Backoff(FIRST_RESTART, LONGEST_RESTART)

    async def stop(self) -> None:
        await self.job.stop()
        if self._run:
            await self._run.stop()
        self._locks.drop(self._lock)

    async def _step(self) -> float | None:
        declared, now = self._find(), time.monotonic()
        if run := self._run:
            if declared and self._locks.holds(self._lock) and not run.is_outdated:
                if not run.is_over:
                    return self._watch(declared, now)
                self._report(declared[0], run)
                self.resume_at = now + self._delay(run, now)
            await run.stop()
            self._run = None
            return 0
        if not declared:
            self._locks.drop(self._lock)
            return None
        self._locks.want(self._lock)
        if not self._locks.holds(self._lock):
            return None
        if now < self.resume_at:
            return self.resume_at - now
        try:
            self._run, self._started_at = Run(self._reactor, *declared, self.job.wake), now
        except PluginFailed as error:
            return error.retry_after or self._backoff.failed(now)
        return SETTLED_AFTER

    def _watch(self, declared: Declared, now: float) -> float | None:
        """A service never returns, so it has worked once it has lasted."""
        if (left := self._started_at + SETTLED_AFTER - now) > 0:
            return left
        self._backoff.succeeded(self._started_at)
        self._registry.outcomes.notify(declared[0].name, declared[1], None)
        return None

    def _delay(self, run: Run, now: float) -> float:
        asked = run.failure.retry_after if run.failure else None
        return max(self._backoff.failed(now), asked or 0)

    def _report(self, supervisor: Supervisor, run: Run) -> None:
        """The owners have been told of a bug or a crash already."""
        name = run.hook.name
        if isinstance(run.failure, PluginDeclined):
            failed = Problem("plugin_host.service_failed", {"service": name}, run.failure.problem)
            supervisor.tell(failed, about=name)
        elif not run.failure:
            returned = Problem("plugin_host.service_returned", {"service": name})
            supervisor.tell(returned)
            self._registry.outcomes.notify(supervisor.name, run.hook, returned)
