"""How many files are relayed at once, for one reader and for all.

A browser has six connections to us, and slow pictures must leave it some for pages. So four of its
files load at once, and any other is soon told to ask again, which frees its connection.
"""

from weakref import WeakValueDictionary

from twisted.internet import defer
from twisted.internet.defer import DeferredSemaphore

from feedhost.reactor import Reactor

LOADING_FOR_EACH = 4  # pictures, and recordings until they begin
OPEN_FOR_EACH = 10
OPEN_FOR_USERS = 128
OPEN_FOR_THE_PUBLIC = 64

SPARE_CONNECTIONS = 2
ROUND_SECONDS = 1.0  # for all of a browser's waiting files to ask once; a page may be behind them
LAST_WAIT_SECONDS = 60
STUCK_SECONDS = 10  # without a byte of any picture, after which a last wait is not worth it


class _Asker:
    def __init__(self) -> None:
        self.loading = DeferredSemaphore(LOADING_FOR_EACH)
        self.open = DeferredSemaphore(OPEN_FOR_EACH)
        self.waiting: dict[str, float] = {}  # when each file last asked, the latest last
        self.moved_at = 0.0


class Turn:
    def __init__(self, reactor: Reactor, asker: _Asker, everyone: DeferredSemaphore) -> None:
        self._reactor = reactor
        self._asker = asker
        self._queues = asker.loading, asker.open, everyone
        self._held: list[DeferredSemaphore] = []

    async def wait(self, file: str, is_last: bool) -> bool:
        """Whether it came in time. Call `end` either way."""
        reactor, asker = self._reactor, self._asker
        if asker.loading.tokens == LOADING_FOR_EACH:
            self.moved()
        until = reactor.seconds() + self._patience(file, is_last)
        for queue in self._queues:
            try:
                await queue.acquire().addTimeout(max(until - reactor.seconds(), 0), reactor)
            except defer.TimeoutError:
                return False
            self._held.append(queue)
        asker.waiting.pop(file, None)
        return True

    def _patience(self, file: str, is_last: bool) -> float:
        now, waiting = self._reactor.seconds(), self._asker.waiting
        if is_last:
            return 0 if now - self._asker.moved_at > STUCK_SECONDS else LAST_WAIT_SECONDS
        waiting.pop(file, None)
        waiting[file] = now
        while waiting[oldest := next(iter(waiting))] < now - STUCK_SECONDS:
            del waiting[oldest]
        return ROUND_SECONDS * min(SPARE_CONNECTIONS / len(waiting), 1)

    def moved(self) -> None:
        """A part of the picture has come."""
        self._asker.moved_at = self._reactor.seconds()

    def loaded(self) -> None:
        """It is a recording, which stays open for as long as it plays."""
        if self._held:
            self._held.pop(0).release()

    def end(self) -> None:
        while self._held:
            self._held.pop().release()


class Turns:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._askers = WeakValueDictionary[str, _Asker]()
        self._users = DeferredSemaphore(OPEN_FOR_USERS)
        self._public = DeferredSemaphore(OPEN_FOR_THE_PUBLIC)

    def of(self, asker: str, public: bool) -> Turn:
        everyone = self._public if public else self._users
        return Turn(self._reactor, self._askers.setdefault(asker, _Asker()), everyone)
