"""Runs each person's commands in the order in which they were given."""

from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from typing import Any

from twisted.internet.defer import Deferred, DeferredList

from feedhost.reactor import Reactor

# It is given the person's earlier commands that are still running.
Work = Callable[[Sequence[Awaitable[None]]], Coroutine[Any, Any, None]]


class Turns:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._waiting: dict[str, deque[tuple[Work, float]]] = {}
        self._running: dict[str, list[Deferred[None]]] = {}

    def unfinished(self, person: str) -> int:
        return len(self._waiting.get(person, ())) + len(self._running.get(person, ()))

    def add(self, person: str, work: Work, patience: float) -> None:
        """The next starts when this has ended, or has run for `patience` seconds."""
        if person in self._waiting:
            self._waiting[person].append((work, patience))
        else:
            self._waiting[person] = deque([(work, patience)])
            Deferred.fromCoroutine(self._serve(person))

    async def _serve(self, person: str) -> None:
        waiting = self._waiting[person]
        while waiting:
            work, patience = waiting.popleft()
            ended: Deferred[None] = Deferred()
            late: Deferred[None] = Deferred()
            timer = self._reactor.callLater(patience, late.callback, None)
            Deferred.fromCoroutine(self._run(person, work, ended))
            await DeferredList([ended, late], fireOnOneCallback=True)
            if timer.active():
                timer.cancel()
        del self._waiting[person]

    async def _run(self, person: str, work: Work, ended: Deferred[None]) -> None:
        running = self._running.setdefault(person, [])
        running.append(ended)
        try:
            await work(running[:-1])
        finally:
            running.remove(ended)
            if not running:
                del self._running[person]
            ended.callback(None)
