"""What the daemon tells systemd: that it is ready, alive, reloading or stopping."""

import logging
import os
import socket
import time

from twisted.internet.task import LoopingCall

from feedhost.actions.core import Core

log = logging.getLogger(__name__)

PINGS_PER_WATCHDOG = 3


class Systemd:
    """Speaks sd_notify(3), and is silent under any other supervisor."""

    def __init__(self, core: Core) -> None:
        # Taken out of the environment, since they are not meant for our children.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        watchdog = int(os.environ.pop("WATCHDOG_USEC", "0")) / 1e6
        watched = os.environ.pop("WATCHDOG_PID", str(os.getpid()))
        # Only a hung reactor stops the pings: a restart would not cure a database that is down.
        if self._address and watchdog and watched == str(os.getpid()):
            pinging = LoopingCall(self._notify, "WATCHDOG=1")
            pinging.clock = core.reactor
            pinging.start(watchdog / PINGS_PER_WATCHDOG)

    def ready(self) -> None:
        """After the start, and after each reload."""
        self._notify("READY=1")

    def reloading(self) -> None:
        self._notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._notify("STOPPING=1")

    def _notify(self, state: str) -> None:
        if not self._address:
            return
        address = self._address
        if address.startswith("@"):
            address = f"\0{address[1:]}"
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(state.encode(), address)
        except OSError as error:
            log.warning("could not tell systemd %s: %s", state.split()[0], error.strerror)
