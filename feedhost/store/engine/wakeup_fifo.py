"""The daemon's end of the FIFO that `Home.wake_daemon` writes to."""

import os
from collections.abc import Callable
from pathlib import Path

from twisted.internet.abstract import FileDescriptor

from feedhost.reactor import Reactor


class WakeupFifo(FileDescriptor):
    def __init__(self, reactor: Reactor, path: Path, heard: Callable[[str], None]) -> None:
        super().__init__(reactor)
        self._reactor = reactor
        self._heard = heard
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
        # Holding the writing end too means that a caller's hanging up is no end of file.
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
        reactor.addReader(self)

    def fileno(self) -> int:
        return self._descriptor

    def doRead(self) -> None:
        self._heard(os.read(self._descriptor, 4096).decode(errors="replace"))

    def close(self) -> None:
        self._reactor.removeReader(self)
        os.close(self._descriptor)
