"""A clock that cannot be set, and a watch on the one that can."""

import time
from collections.abc import Callable

from feedhost.reactor import Reactor

SMALLEST_JUMP = 2  # seconds
BETWEEN_LOOKS = 1
# Linux's own counts the time asleep, so waking up is no jump, and what is overdue runs.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def steady_seconds() -> float:
    return time.clock_gettime(_STEADY)


def both_clocks() -> tuple[float, float]:
    """The wall clock and the steady one, at the same moment."""
    while True:
        steady, now = steady_seconds(), time.time()
        if steady_seconds() - steady < SMALLEST_JUMP / 4:  # or we were frozen between the two
            return now, steady


def watch_clock(reactor: Reactor, moved: Callable[[float], None]) -> None:
    """Call `moved` with the size of each jump of the wall clock."""

    def look(offset: float | None) -> None:
        now, steady = both_clocks()
        reactor.callLater(BETWEEN_LOOKS, look, now - steady)
        if offset is not None and abs(jump := now - steady - offset) > SMALLEST_JUMP:
            moved(jump)

    look(None)
