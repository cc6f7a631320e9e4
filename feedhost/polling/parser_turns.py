"""How many documents are parsed at once. Each takes a process, so it is as few as will do."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

LONG_WAIT_SECONDS = 0.25  # a shorter queue is gone before another process would repay its start
CROWDED_SECONDS = 5
STUCK_SECONDS = 0.4  # when every document has taken this long, the next gets another process
MOST_WORKERS = 6


class ParserTurns(Generic[T]):
    """Threads share it, so that a process gets its next document while the reactor is busy."""

    def __init__(self, now: Callable[[], float], workers: int) -> None:
        self._now = now
        self._workers = workers
        self._lock = Lock()
        self._waiting: dict[T, float] = {}  # and since when
        self._first: dict[T, float] = {}
        self._running: dict[T, float] = {}
        self._crowded_at = float("-inf")

    @property
    def is_crowded(self) -> bool:
        return 0 <= self._now() - self._crowded_at < CROWDED_SECONDS

    @property
    def has_waiting(self) -> bool:
        return bool(self._first or self._waiting)

    def add(self, document: T, first: bool = False) -> None:
        """`first` goes ahead of those that are not."""
        with self._lock:
            (self._first if first else self._waiting)[document] = self._now()

    def expect_crowd(self) -> None:
        self._crowded_at = self._now()

    def withdraw(self, document: T) -> None:
        """If it is still waiting."""
        with self._lock:
            self._first.pop(document, None)
            self._waiting.pop(document, None)

    def take(self) -> T | None:
        """The next document, if it may begin now. Time alone can change that."""
        with self._lock:
            now, queue = self._now(), self._first or self._waiting
            if not queue:
                return None
            document = next(iter(queue))
            if now - queue[document] >= LONG_WAIT_SECONDS:
                self._crowded_at = now
            moving = any(now - began < STUCK_SECONDS for began in self._running.values())
            usual = self._workers if self.is_crowded else 1
            if len(self._running) >= (usual if moving else MOST_WORKERS):
                return None
            del queue[document]
            self._running[document] = now
            return document

    def finish(self, document: T) -> None:
        with self._lock:
            del self._running[document]
