"""How many documents are parsed at once. Each takes a process, so it is as few as will do."""

from collections.abc import Callable, Hashable
from threading import Lock
from typing import Generic, TypeVar

T = TypeVar("T", bound=Hashable)

CROWDED_BYTES = 2_000_000  # less is parsed sooner than another process could start
CROWDED_SECONDS = 5
STUCK_SECONDS = 0.4  # when every document has taken this long, the next gets another process
MOST_WORKERS = 6


class ParserTurns(Generic[T]):
    """Threads share it, so that a process gets its next document while the reactor is busy."""

    def __init__(self, now: Callable[[], float], workers: int) -> None:
        self._now = now
        self._workers = workers
        self._lock = Lock()
        self._waiting: dict[T, int] = {}  # with their sizes
        self._first: dict[T, int] = {}
        self._running: dict[T, tuple[int, float]] = {}  # and when each began
        self._bytes = 0
        self._crowded_at = float("-inf")

    @property
    def is_crowded(self) -> bool:
        return 0 <= self._now() - self._crowded_at < CROWDED_SECONDS

    @property
    def has_waiting(self) -> bool:
        return bool(self._first or self._waiting)

    def add(self, document: T, size: int, first: bool = False) -> None:
        """`first` goes ahead of those that are not."""
        with self._lock:
            (self._first if first else self._waiting)[document] = size
            self._bytes += size
            if self._bytes > CROWDED_BYTES:
                self._crowded_at = self._now()

    def expect_crowd(self) -> None:
        self._crowded_at = self._now()

    def withdraw(self, document: T) -> None:
        """If it is still waiting."""
        with self._lock:
            self._bytes -= self._first.pop(document, 0) + self._waiting.pop(document, 0)

    def take(self) -> T | None:
        """The next document, if it may begin now. Time alone can change that."""
        with self._lock:
            now, queue = self._now(), self._first or self._waiting
            moving = any(now - began < STUCK_SECONDS for _, began in self._running.values())
            usual = self._workers if self.is_crowded else 1
            if not queue or len(self._running) >= (usual if moving else MOST_WORKERS):
                return None
            document = next(iter(queue))
            self._running[document] = queue.pop(document), now
            return document

    def finish(self, document: T) -> None:
        with self._lock:
            self._bytes -= self._running.pop(document)[0]
