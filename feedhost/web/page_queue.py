"""Shares out the work of making pages, so that one user's heavy ones hold up only their own."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TypeVar
from weakref import WeakValueDictionary

from twisted.internet.defer import Deferred, DeferredLock, DeferredSemaphore

from feedhost.fair_queue import FairQueue
from feedhost.reactor import Reactor
from feedhost.threads import in_thread

T = TypeVar("T")

RENDERERS = 3  # of the reactor's threads
LISTS_AT_ONCE = 3
LIST_SECONDS = 0.05  # after which a list is still made, but lets the next one begin


class NamedLocks:
    """A lock for each name, kept only while it is in use."""

    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, DeferredLock] = WeakValueDictionary()

    def __getitem__(self, name: str) -> DeferredLock:
        return self._locks.setdefault(name, DeferredLock())


class NamedSemaphores:
    """As `NamedLocks`, for several holders at once."""

    def __init__(self, holders: int) -> None:
        self._holders = holders
        self._semaphores: WeakValueDictionary[str, DeferredSemaphore] = WeakValueDictionary()

    def __getitem__(self, name: str) -> DeferredSemaphore:
        return self._semaphores.setdefault(name, DeferredSemaphore(self._holders))


class PageQueue:
    def __init__(self, reactor: Reactor) -> None:
        self.turns = NamedLocks()  # held while loading or rendering for someone
        self._reactor = reactor
        self._renderers = DeferredSemaphore(RENDERERS)
        self._lists = FairQueue(LISTS_AT_ONCE)
        self._lists_of: Counter[str] = Counter()

    @asynccontextmanager
    async def list_turn(self, asker: str) -> AsyncIterator[None]:
        """Lists and searches begin in the order of asking, but someone's further ones count as
        asked later.

        Left to their own threads, searches would do all of a busy server's waiting.
        """
        rank = self._reactor.seconds() + self._lists_of[asker] * LIST_SECONDS
        self._lists_of[asker] += 1
        try:
            async with AsyncExitStack() as turn:
                await turn.enter_async_context(self._lists.turn(rank))
                timer = self._reactor.callLater(
                    LIST_SECONDS, lambda: Deferred.fromCoroutine(turn.aclose())
                )
                try:
                    yield
                finally:
                    if timer.active():
                        timer.cancel()
        finally:
            self._lists_of[asker] -= 1
            if not self._lists_of[asker]:
                del self._lists_of[asker]

    async def render(self, asker: str, work: Callable[[], T]) -> T:
        """In a thread that is not the database's, and outside any transaction."""
        async with self.turns[asker], self._renderers:
            return await in_thread(self._reactor, work)
