"""Bounds what a plugin's pipes can cost the daemon.

A pipe that is over its budget is not read for a while. It fills up and the plugin waits, so
nothing is lost.
"""

import time
from collections.abc import Callable

from twisted.internet.interfaces import IDelayedCall, IPushProducer

from feedhost.chat.pacing import Pace
from feedhost.reactor import Reactor

# Each is a rate for a second, and a burst.
OUTPUT_READS = 200, 2000  # of up to 8 kB
REQUESTS = 500, 5000
REQUEST_BYTES = 16384  # count as one more request
SEARCH_COST = 20  # requests
SHORTEST_PAUSE = 0.05  # seconds, so that the pipe fills and each read is worth its cost


class Throttle:
    def __init__(
        self,
        reactor: Reactor,
        pipe: IPushProducer,
        budget: tuple[int, int],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._reactor = reactor
        self._pipe = pipe
        self._pace = Pace(*budget)
        self._clock = clock
        self._resuming: IDelayedCall | None = None

    def spend(self, cost: int) -> None:
        now = self._clock()
        self._pace.spend(now, cost)
        if (wait := self._pace.ready_at - now) > 0:
            self.close()
            self._pipe.pauseProducing()
            self._resuming = self._reactor.callLater(
                max(wait, SHORTEST_PAUSE), self._pipe.resumeProducing
            )

    def close(self) -> None:
        if self._resuming and self._resuming.active():
            self._resuming.cancel()
