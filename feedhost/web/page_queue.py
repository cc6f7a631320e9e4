"""Shares out the work of making pages, so that one user's heavy ones hold up only their own."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakValueDictionary

from twisted.internet.defer import DeferredLock, DeferredSemaphore

from feedhost.reactor import Reactor
from feedhost.threads import in_thread

T = TypeVar("T")

RENDERERS = 3  # of the reactor's threads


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

    async def render(self, asker: str, work: Callable[[], T]) -> T:
        """In a thread that is not the database's, and outside any transaction."""
        async with self.turns[asker], self._renderers:
            return await in_thread(self._reactor, work)
