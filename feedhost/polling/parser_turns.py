"""How many documents are parsed at once. Each takes a process, so it is as few as will do."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall, IReactorTime

CROWDED_BYTES = 2_000_000  # less is parsed sooner than another process could start
CROWDED_SECONDS = 5
STUCK_SECONDS = 0.4  # when every document has taken this long, the next gets another process
MOST_WORKERS = 6


class ParserTurns:
    def __init__(self, clock: IReactorTime, workers: int) -> None:
        self._clock = clock
        self._workers = workers
        self._waiting: deque[Deferred[None]] = deque()
        self._first: deque[Deferred[None]] = deque()
        self._began: dict[Deferred[None], float] = {}
        self._bytes = 0
        self._crowded_at = float("-inf")
        self._timer: IDelayedCall | None = None

    @property
    def is_crowded(self) -> bool:
        return 0 <= self._clock.seconds() - self._crowded_at < CROWDED_SECONDS

    @asynccontextmanager
    async def turn(self, size: int, first: bool = False) -> AsyncIterator[None]:
        """`first` goes ahead of those that are not."""
        self._bytes += size
        if self._bytes > CROWDED_BYTES:
            self._crowded_at = self._clock.seconds()
        queue = self._first if first else self._waiting
        admitted: Deferred[None] = Deferred(queue.remove)
        queue.append(admitted)
        try:
            self._admit()
            await admitted
            yield
        finally:
            self._bytes -= size
            self._began.pop(admitted, None)
            self._admit()

    def _admit(self) -> None:
        now = self._clock.seconds()
        while (queue := self._first or self._waiting) and len(self._began) < MOST_WORKERS:
            moving = sum(now - began < STUCK_SECONDS for began in self._began.values())
            if moving and len(self._began) >= (self._workers if self.is_crowded else 1):
                if not (self._timer and self._timer.active()):
                    self._timer = self._clock.callLater(STUCK_SECONDS / 4, self._admit)
                break
            self._began[admitted := queue.popleft()] = now
            admitted.callback(None)
