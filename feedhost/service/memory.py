"""Gives back the memory that a large sweep took, which the allocator would keep for good."""

import ctypes
from typing import Any

from twisted.internet.threads import deferToThread

from feedhost.polling.recording import Recorded
from feedhost.store.threads import Store

LARGE_SWEEP_ITEMS = 500
SETTLE_SECONDS = 3


class MemoryReturn:
    def __init__(self, reactor: Any, store: Store) -> None:
        self._reactor = reactor
        self._store = store
        self._items = 0
        self._timer: Any = None

    def observe(self, recorded: Recorded) -> None:
        self._items += len(recorded.new)
        if self._items < LARGE_SWEEP_ITEMS:
            return
        self._items = 0
        if self._timer and self._timer.active():
            self._timer.reset(SETTLE_SECONDS)
        else:
            self._timer = self._reactor.callLater(SETTLE_SECONDS, deferToThread, self._give_back)

    def _give_back(self) -> None:
        self._store.database.close()  # only the connections not in use, with their caches
        if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc's
            trim(0)
