"""How many files are relayed at once, for one reader and for all."""

from weakref import WeakValueDictionary

from twisted.internet import defer
from twisted.internet.defer import DeferredSemaphore

from feedhost.reactor import Reactor

# A browser has six connections to us, and slow pictures must leave it some for pages.
LOADING_FOR_EACH = 4  # pictures, and recordings until they begin
OPEN_FOR_EACH = 10
OPEN_FOR_USERS = 128
OPEN_FOR_THE_PUBLIC = 64


class Turn:
    """Places in several queues, the first of them among one asker's loading files."""

    def __init__(self, queues: list[DeferredSemaphore]) -> None:
        self._queues = queues
        self._held: list[DeferredSemaphore] = []

    async def wait(self, reactor: Reactor, seconds: float) -> bool:
        """Whether it came in time. Call `end` either way."""
        until = reactor.seconds() + seconds
        for queue in self._queues:
            try:
                await queue.acquire().addTimeout(max(until - reactor.seconds(), 0), reactor)
            except defer.TimeoutError:
                return False
            self._held.append(queue)
        return True

    def loaded(self) -> None:
        if self._held:
            self._held.pop(0).release()

    def end(self) -> None:
        while self._held:
            self._held.pop().release()


class Turns:
    def __init__(self) -> None:
        self._loading = WeakValueDictionary[str, DeferredSemaphore]()
        self._open = WeakValueDictionary[str, DeferredSemaphore]()
        self._users = DeferredSemaphore(OPEN_FOR_USERS)
        self._public = DeferredSemaphore(OPEN_FOR_THE_PUBLIC)

    def of(self, asker: str, public: bool) -> Turn:
        return Turn(
            [
                self._loading.setdefault(asker, DeferredSemaphore(LOADING_FOR_EACH)),
                self._open.setdefault(asker, DeferredSemaphore(OPEN_FOR_EACH)),
                self._public if public else self._users,
            ]
        )
