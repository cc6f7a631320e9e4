"""When to send, whose turn it is, and when to try again. The time is always passed in."""

from collections import deque
from collections.abc import Callable
from itertools import filterfalse

from msgspec import Struct

from feedhost.chat.network import Line, Refused

# Lines at once. Servers commonly allow ten commands, and a line with its PING counts as two.
BURST = 4
MAX_WAITING_REPLIES = 50
SETTLED_AFTER = 30.0  # seconds that a connection or a stay in a room lasts to count as a success


class Pace:
    """A short burst, and then `rate` lines a second."""

    def __init__(self, rate: float, burst: int = BURST) -> None:
        self._interval = 1 / rate
        self._burst = burst
        self.full_at = 0.0  # when the whole burst is available again

    @property
    def ready_at(self) -> float:
        return self.full_at - (self._burst - 1) * self._interval

    def spend(self, now: float, lines: float = 1) -> None:
        self.full_at = max(self.full_at, now) + lines * self._interval


class Backoff:
    """Delays that double, and that also grow if we are thrown out again soon after each success."""

    def __init__(self, first: float, longest: float) -> None:
        self._first = self._delay = first
        self._longest = longest
        self._succeeded_at: float | None = None
        self._restart = first

    def succeeded(self, now: float) -> None:
        self._succeeded_at = now

    def failed(self, now: float) -> float:
        """How long to wait before the next attempt."""
        if self._succeeded_at is not None:
            if now - self._succeeded_at >= SETTLED_AFTER:
                self._restart = self._first
            self._delay, self._succeeded_at = self._restart, None
            self._restart = min(self._restart * 1.4, self._longest)
        delay, self._delay = self._delay, min(self._delay * 2, self._longest)
        return delay


class Outgoing(Struct, frozen=True, eq=False):
    target: str
    line: Line
    reply: bool = False
    dry_run: bool = False  # only find out whether it would be refused


class SendQueue:
    """Replies before announcements; within each kind, targets take turns."""

    def __init__(self) -> None:
        self._replies: dict[str, deque[Outgoing]] = {}
        self._announcements: dict[str, deque[Outgoing]] = {}

    def __bool__(self) -> bool:
        return bool(self._replies or self._announcements)

    def add(self, outgoing: Outgoing) -> None:
        if outgoing.reply and sum(map(len, self._replies.values())) >= MAX_WAITING_REPLIES:
            raise Refused("chat.too_many_replies", limit=MAX_WAITING_REPLIES)
        self._turns(outgoing).setdefault(outgoing.target, deque()).append(outgoing)

    def take(self) -> Outgoing:
        outgoing = self.take_unless(lambda target: False)
        assert outgoing
        return outgoing

    def take_unless(self, is_busy: Callable[[str], bool]) -> Outgoing | None:
        for turns in (self._replies, self._announcements):
            for target in filterfalse(is_busy, turns):
                waiting = turns.pop(target)
                outgoing = waiting.popleft()
                if waiting:
                    turns[target] = waiting
                return outgoing
        return None

    def discard(self, outgoing: Outgoing) -> None:
        turns = self._turns(outgoing)
        if outgoing in (waiting := turns.get(outgoing.target, deque())):
            waiting.remove(outgoing)
            if not waiting:
                del turns[outgoing.target]

    def withdraw(self, is_gone: Callable[[str], bool]) -> list[Outgoing]:
        """Remove and return what is waiting for these targets."""
        return [
            outgoing
            for turns in (self._replies, self._announcements)
            for target in list(filter(is_gone, turns))
            for outgoing in turns.pop(target)
        ]

    def _turns(self, outgoing: Outgoing) -> dict[str, deque[Outgoing]]:
        return self._replies if outgoing.reply else self._announcements
