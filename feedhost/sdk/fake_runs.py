"""A service or a network that `FakeHost` runs in a thread, for the length of a `with` block."""

from collections.abc import Callable
from itertools import count
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self

from feedhost.sdk import limits
from feedhost.sdk.chat import ChatSettings, Line, Message, Span
from feedhost.sdk.serialization import Json

PATIENCE = 10.0  # seconds

_numbers = count()


class FakeRun:
    """Leaving the block stops it as the daemon would, and raises whatever it raised."""

    def __init__(self, perform: Callable[[str, Json], Any], kind: str, arguments: Json) -> None:
        self.number = next(_numbers)
        self._perform = perform
        self._error: BaseException | None = None
        self._thread = Thread(target=self._run, args=(kind, arguments), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *raised: object) -> None:
        stopping = Thread(target=self._call, args=("stop",), daemon=True)
        stopping.start()
        stopping.join(seconds := limits.DEADLINES["stop"])
        if stopping.is_alive():
            raise TimeoutError(f"it did not return within {seconds:g} seconds of being told to")
        self._thread.join()
        if self._error and self._error is not raised[1]:
            raise self._error

    def _run(self, kind: str, arguments: Json) -> None:
        try:
            self._call(kind, **arguments)
        except BaseException as error:
            self._error = error
        self._ended()

    def _ended(self) -> None:
        pass

    def _call(self, kind: str, /, **arguments: Any) -> None:
        self._perform(kind, {"run": self.number, **arguments})


class FakeConnection(FakeRun):
    """The block begins once the network has called `connected`."""

    def __init__(
        self, perform: Callable[[str, Json], Any], scheme: str, settings: ChatSettings
    ) -> None:
        super().__init__(
            perform, "network", {"hook": scheme, "settings": vars(settings), "checking": False}
        )
        self.nick = ""
        self.rooms: list[str] = []
        self.left: list[tuple[str, str]] = []  # (room, reason)
        self.invitations: list[str] = []  # the rooms that an owner invited it to
        self._owners = settings.owners
        self._events: SimpleQueue[Message | str] = SimpleQueue()
        self._early: list[Message] = []
        self._ids: set[str] = set()

    def __enter__(self) -> Self:
        super().__enter__()
        while isinstance(event := self._next("connect"), Message):
            self._early.append(event)
        return self

    def join(self, room: str, key: str | None = None) -> None:
        self.rooms += [room] * (room not in self.rooms)
        self._call("join", room=room, key=key)

    def part(self, room: str) -> None:
        self.rooms.remove(room)
        self._call("part", room=room)

    def say(self, target: str, line: str | Line) -> None:
        if isinstance(line, str):
            line = Line(f"line-{next(_numbers)}", (Span(line),))
        spans = [span._asdict() for span in line.spans]
        self._call("say", target=target, line={**line._asdict(), "spans": spans})

    def heard(self) -> Message:
        """Wait for the next message that the network passes on."""
        event: Message | str = self._early.pop(0) if self._early else ""
        while not isinstance(event, Message):
            event = self._next("pass a message on")
        return event

    def report(self, event: str, **details: Any) -> object:
        """What the network tells its host."""
        if event == "connected":
            self.nick = details["nick"]
            self._events.put(event)
        elif event == "heard" and details["id"] not in self._ids:
            self._ids.update(filter(None, [details["id"]]))
            self._events.put(Message(**details))
        elif event == "left":
            self.left.append((details["room"], details["reason"]))
        elif event == "rooms":
            return self.rooms
        elif event == "invited" and details["room"] in self.rooms:
            return True
        elif event == "invited" and details["identity"] in self._owners:
            self.invitations.append(details["room"])
            return True
        return False

    def _ended(self) -> None:
        self._events.put("ended")

    def _next(self, what: str) -> Message | str:
        try:
            event = self._events.get(timeout=PATIENCE)
        except Empty:
            raise TimeoutError(f"the network did not {what} in {PATIENCE:g} seconds") from None
        if event == "ended":
            raise self._error or ConnectionError(f"the network returned, and did not {what}")
        return event
