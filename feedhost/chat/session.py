"""What one connection knows, whatever its protocol. No I/O: calls go in and events come out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from msgspec import Struct

from feedhost.chat.network import Message, Offline, Refused
from feedhost.chat.pacing import Backoff, Outgoing, Pace, SendQueue
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem

# All in seconds.
SIGN_IN_TIMEOUT = 60.0
PING_AFTER = 60.0  # of silence
ANSWER_TIMEOUT = 30.0
FIRST_REJOIN, LONGEST_REJOIN = 0.5, 120.0


class Write(Struct, frozen=True):
    data: object  # in the form that the protocol's connection takes


class SignedIn(Struct, frozen=True):
    pass


class RoomChanged(Struct, frozen=True):
    room: str
    trouble: Problem | None


class Settled(Struct, frozen=True):
    outgoing: Outgoing
    error: Offline | Refused | None = None


class Notable(Struct, frozen=True):
    """Something that does not stop us, but that the operator should know."""

    problem: Problem


class HangUp(Struct, frozen=True):
    reason: Problem


Event = Write | SignedIn | RoomChanged | Message | Settled | Notable | HangUp


class Room:
    """A room that we want to be in."""

    def __init__(self, name: str, key: str | None) -> None:
        self.name = name
        self.key = key
        self.joined = False
        self.join_at = 0.0
        self.backoff = Backoff(FIRST_REJOIN, LONGEST_REJOIN)


R = TypeVar("R", bound=Room)


class Session(ABC, Generic[R]):
    """After any call, and at `wake_at`, the owner calls `poll` and acts on the events."""

    def __init__(self, network: str, settings: ChatSettings, clock: Callable[[], float]) -> None:
        self.network = network
        self.settings = settings
        self.nick = settings.nick
        self.signed_in = False
        self.wake_at = math.inf
        self.queue = SendQueue()
        self._clock = clock
        self._pace = Pace(settings.rate)
        self._events: list[Event] = []
        self._began_at = self._heard_at = clock()
        self._pinged_at: float | None = None

    @abstractmethod
    def join(self, name: str, key: str | None) -> None: ...

    @abstractmethod
    def part(self, name: str) -> None: ...

    @abstractmethod
    def say(self, outgoing: Outgoing) -> None:
        """Queue a line, which a `Settled` event answers. May raise `Offline` or `Refused`."""

    @abstractmethod
    def owners_present(self) -> list[str]: ...

    def operated_by(self, address: str, origin: str) -> tuple[str, ...]:
        return ()

    @abstractmethod
    def account(self) -> str | None: ...

    @abstractmethod
    def confirmation(self) -> Problem:
        """How we learn that a line has arrived."""

    @abstractmethod
    def _advance(self) -> None:
        """Do whatever is due, now that we are signed in."""

    @abstractmethod
    def _write_ping(self) -> None: ...

    def _patience(self) -> float:
        """How long a ping may go unanswered."""
        return ANSWER_TIMEOUT

    def poll(self) -> list[Event]:
        self.wake_at = math.inf
        if self.signed_in:
            self._advance()
            if self._pinged_at is None and self._due(self._heard_at + PING_AFTER):
                self._ping()
            if self._pinged_at is not None and self._due(self._pinged_at + self._patience()):
                self._emit(HangUp(Problem("chat.silent", {"seconds": self._patience()})))
        elif self._due(self._began_at + SIGN_IN_TIMEOUT):
            self._emit(HangUp(Problem("chat.not_let_in", {"seconds": SIGN_IN_TIMEOUT})))
        events, self._events = self._events, []
        return events

    def _emit(self, event: Event) -> None:
        self._events.append(event)

    def _due(self, when: float) -> bool:
        """Whether `when` has come. If not, we ask to be woken then."""
        if when <= self._clock():
            return True
        self.wake_at = min(self.wake_at, when)
        return False

    def _ping(self) -> None:
        self._pinged_at = self._clock()
        self._write_ping()

    def _entered(self, room: R) -> None:
        room.joined = True
        room.backoff.succeeded(self._clock())
        self._emit(RoomChanged(room.name, None))

    def _shut_out(self, room: R, why: Problem) -> None:
        room.joined = False
        room.join_at = self._clock() + room.backoff.failed(self._clock())
        self._emit(RoomChanged(room.name, why))
