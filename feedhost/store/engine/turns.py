"""Lets each asker have one piece of work under way, so that a queue serves askers in turn."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from twisted.internet.defer import DeferredLock

from feedhost.problems import FeedhostError

T = TypeVar("T")

MAX_WAITING = 25  # for one asker


class TooManyWaiting(FeedhostError):
    pass


class Turns:
    def __init__(self) -> None:
        self._locks: dict[str, DeferredLock] = {}
        self._waiting: Counter[str] = Counter()

    async def take(self, askers: Sequence[str], work: Callable[[], Awaitable[T]]) -> T:
        """`askers` go from narrow to wide, such as a person and then their room."""
        if not askers:
            return await work()
        asker = askers[0]
        if self._waiting[asker] >= MAX_WAITING:
            raise TooManyWaiting("store.too_many_searches")
        self._waiting[asker] += 1
        try:
            async with self._locks.setdefault(asker, DeferredLock()):
                return await self.take(askers[1:], work)
        finally:
            self._waiting[asker] -= 1
            if not self._waiting[asker]:
                del self._waiting[asker], self._locks[asker]
