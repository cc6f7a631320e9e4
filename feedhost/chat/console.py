"""The terminal as a room, where the operator types commands and reads announcements."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

from feedhost.chat.network import Line, Listener, Message, Offline, Rights
from feedhost.chat.text import clean
from feedhost.reactor import Reactor
from feedhost.room import CONSOLE

TERMINAL_RETRY_SECONDS = 0.5


class Console:
    def __init__(self, reactor: Reactor, listener: Listener, interactive: bool) -> None:
        self.name = CONSOLE
        self._reactor = reactor
        self._listener = listener
        self._interactive = interactive

    @property
    def nick(self) -> str:
        return "feedhost"

    def start(self) -> None:
        if self._interactive:
            # A thread, since the reactor cannot watch a file or /dev/null.
            threading.Thread(target=self._read, name="console", daemon=True).start()

    async def stop(self) -> None:
        self._interactive = False

    def join(self, room: str, key: str | None = None) -> None:
        """The console is its one room."""

    def part(self, room: str) -> None:
        """The console is its one room."""

    def owners_present(self) -> list[str]:
        return [CONSOLE] if self._interactive else []

    def operated_by(self, address: str, origin: str) -> tuple[str, ...]:
        return ()

    async def say(self, target: str, line: Line, *, reply: bool = False) -> None:
        styled = sys.stdout.isatty()
        text = "".join(
            f"\x1b[1m{clean(span.text)}\x1b[0m" if styled and span.bold else clean(span.text)
            for span in line.spans
        )
        try:
            print(text, flush=True)
        except OSError as error:
            raise Offline("chat.no_stdout", reason=error.strerror) from None

    def _read(self) -> None:
        # After `feedhost run &`, reading must fail, and not suspend the whole daemon.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTTIN})
        while True:
            # Unbuffered, so that this thread holds no lock when the interpreter exits.
            with suppress(OSError), open(0, "rb", buffering=0, closefd=False) as typed:
                for line in typed:
                    self._reactor.callFromThread(self._heard, line.decode(errors="replace").strip())
            if not os.isatty(0):  # a terminal can be typed at again, after Ctrl-D or `fg`
                return
            time.sleep(TERMINAL_RETRY_SECONDS)

    def _heard(self, text: str) -> None:
        if text and self._interactive:
            you = "you"
            self._listener.heard(
                Message(CONSOLE, CONSOLE, you, CONSOLE, you, you, Rights.OWNER, text)
            )
