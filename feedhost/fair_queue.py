"""Shares out something scarce, such as threads or memory, to the least demanding first."""

import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

from twisted.internet.defer import Deferred


class FairQueue:
    def __init__(self, capacity: float) -> None:
        self._free = capacity
        self._waiting: list[tuple[float, int, float, Deferred[None]]] = []
        self._arrivals = count()
        self._admitting = False

    @asynccontextmanager
    async def turn(self, rank: float, amount: float = 1) -> AsyncIterator[None]:
        """Hold `amount` of the capacity. The lowest rank goes first, and then the earliest."""
        admitted: Deferred[None] = Deferred()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), amount, admitted))
        self._admit()
        await admitted
        try:
            yield
        finally:
            self._free += amount
            self._admit()

    def _admit(self) -> None:
        if self._admitting:  # a turn that ends at once must not nest the next inside itself
            return
        self._admitting = True
        while self._waiting:
            *_, amount, admitted = self._waiting[0]
            if amount > self._free and not admitted.called:
                break
            heapq.heappop(self._waiting)
            if not admitted.called:  # or else it was cancelled
                self._free -= amount
                admitted.callback(None)
        self._admitting = False
