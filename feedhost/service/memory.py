"""Keeps glibc's allocator from holding on to what a large sweep took."""

import ctypes
from typing import Any

from feedhost.polling.recording import Recorded
from feedhost.reactor import Reactor
from feedhost.store.engine.threads import Store

LARGE_SWEEP_ITEMS = 500
SETTLE_SECONDS = 3
_M_ARENA_MAX = -8


class MemoryReturn:
    def __init__(self, reactor: Reactor, store: Store) -> None:
        self._reactor = reactor
        self._store = store
        self._items = 0
        self._timer: Any = None

    def observe(self, recorded: Recorded) -> None:
        if len(recorded.new) >= LARGE_SWEEP_ITEMS:  # now, before the next large feed is parsed
            self._reactor.callInThread(_glibc, "malloc_trim", 0)
        self._items += len(recorded.new)
        if self._items < LARGE_SWEEP_ITEMS:
            return
        self._items = 0
        if self._timer and self._timer.active():
            self._timer.reset(SETTLE_SECONDS)
        else:
            self._timer = self._reactor.callLater(
                SETTLE_SECONDS, self._reactor.callInThread, self._give_back
            )

    def _give_back(self) -> None:
        self._store.database.close()  # only the connections not in use, with their caches
        _glibc("malloc_trim", 0)


def use_one_arena() -> None:
    """By default each thread gets its own, and cannot reuse what the others freed."""
    _glibc("mallopt", _M_ARENA_MAX, 1)


def _glibc(name: str, *arguments: int) -> None:
    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
