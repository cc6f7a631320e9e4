"""Keeps the reactor's timers true when the wall clock, by which Twisted runs them, is set."""

import threading
import time
from collections.abc import Callable
from typing import Any

SMALLEST_JUMP = 2  # seconds
# Linux's own counts the time asleep, so waking up is no jump, and what is overdue runs.
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


def steady_seconds() -> float:
    return time.clock_gettime(_STEADY)


def watch_clock(reactor: Any, moved: Callable[[float], None]) -> None:
    """Call `moved` with the size of each jump, after making up for it in every pending timer."""
    thread = threading.get_ident()
    offset = time.time() - steady_seconds()
    run_timers, in_timers = reactor.runUntilCurrent, False

    # Whoever reads the new time first triggers this, so no timer is set by it and then shifted.
    def seconds() -> float:
        nonlocal offset
        steady, now = steady_seconds(), time.time()
        jump = now - steady - offset
        if abs(jump) > SMALLEST_JUMP and threading.get_ident() == thread:
            if steady_seconds() - steady > SMALLEST_JUMP / 2:  # frozen between the two readings
                return seconds()
            if in_timers:
                return now - jump
            offset += jump
            for call in reactor.getDelayedCalls():
                call.delay(jump)
            reactor.callFromThread(moved, jump)
        return now

    # Twisted reads the time once for all the timers that are due. Were it set back among them,
    # each new timer would be due at once, and one that repeats would spin.
    def run_timers_by_one_clock() -> None:
        nonlocal in_timers
        seconds()
        in_timers = True
        try:
            run_timers()
        finally:
            in_timers = False
        seconds()

    reactor.seconds = seconds
    reactor.runUntilCurrent = run_timers_by_one_clock
