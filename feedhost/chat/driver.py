"""Keeps a session connected, wakes it on time, and carries out the events that it returns."""

import logging
import math
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec.structs import replace
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall

from feedhost.chat.network import ConnectionFacts, Line, Listener, Message, Offline
from feedhost.chat.pacing import Backoff, Outgoing
from feedhost.chat.session import (
    Event,
    HangUp,
    Notable,
    RoomChanged,
    Session,
    Settled,
    SignedIn,
    Write,
)
from feedhost.chat.text import clean
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem
from feedhost.reactor import Reactor

# All in seconds.
FIRST_RECONNECT, LONGEST_RECONNECT = 0.25, 60.0
CONNECT_TIMEOUT = 30.0
GOODBYE_TIMEOUT = 2.0
# ejabberd counts wrong passwords until an hour passes without one, and bans the address at twenty.
REFUSED_RECONNECT = 75 * 60.0

STOPPING = Problem("chat.stopping")
# Refusals that trying again soon cannot cure, and can turn into a ban.
_LASTING = {
    "chat.refused_by_plugin",
    "chat.turned_away",
    "chat.wrong_certificate",
    "chat.wrong_password",
    "chat.wrong_server_password",
    "chat.wrong_xmpp_password",
}

log = logging.getLogger(__name__)
S = TypeVar("S", bound=Session[Any])


class Driver(ABC, Generic[S]):
    """A `Network`, less its socket. Each `_dial` ends in one `_lost`, perhaps after `_opened`."""

    def __init__(
        self, reactor: Reactor, name: str, settings: ChatSettings, listener: Listener
    ) -> None:
        self.name = name
        self._reactor = reactor
        self._settings = settings
        self._listener = listener
        self._session: S | None = None
        self._rooms: dict[str, str | None] = {}  # with their keys
        self._troubles: dict[str | None, Problem | None] = {}  # as reported; None: the connection
        self._unsettled: dict[Outgoing, Deferred[None]] = {}
        self._backoff = Backoff(FIRST_RECONNECT, LONGEST_RECONNECT)
        self._timer: IDelayedCall | None = None
        self._running = self._refused = False
        self._pumping = self._poll_again = False

    @property
    @abstractmethod
    def encrypted(self) -> bool: ...

    @abstractmethod
    def _dial(self) -> None: ...

    @abstractmethod
    def _write(self, data: Any) -> None: ...

    @abstractmethod
    def _hang_up(self, reason: Problem) -> None:
        """Drop the connection at once."""

    @abstractmethod
    async def _close(self) -> None:
        """Say goodbye, or give up dialling, and return when nothing of the connection is left."""

    @property
    def nick(self) -> str:
        return self._session.nick if self._session else self._settings.nick

    def start(self) -> None:
        if not self._running:
            self._running = True
            self._dial()
        elif self._refused:
            self._set_timer(0)

    async def stop(self) -> None:
        self._running = False
        self._set_timer(math.inf)
        await self._close()
        self._lost(STOPPING)

    def join(self, room: str, key: str | None = None) -> None:
        self._rooms[room] = key
        if self._session:
            self._session.join(room, key)
            self._set_timer(0)  # so that the joins of one reactor turn can travel together

    def part(self, room: str) -> None:
        self._rooms.pop(room, None)
        self._troubles.pop(room, None)
        if self._session:
            self._session.part(room)
            self._pump()

    def owners_present(self) -> list[str]:
        return self._session.owners_present() if self._session else []

    def operated_by(self, address: str, origin: str) -> tuple[str, ...]:
        return self._session.operated_by(address, origin) if self._session else ()

    async def say(self, target: str, line: Line, *, reply: bool = False) -> None:
        await self._send(Outgoing(target, line, reply))

    def facts(self) -> ConnectionFacts:
        session = self._signed_in()
        return ConnectionFacts(self.encrypted, session.account(), session.confirmation())

    async def check_voice(self, room: str) -> None:
        await self._send(Outgoing(room, Line(()), dry_run=True))

    def _signed_in(self) -> S:
        if not (self._running and self._session and self._session.signed_in):
            raise Offline("chat.not_connected", network=self.name)
        return self._session

    async def _send(self, outgoing: Outgoing) -> None:
        session = self._signed_in()
        session.say(outgoing)
        settled = self._unsettled[outgoing] = Deferred()
        self._pump()
        try:
            await settled
        finally:
            if self._unsettled.pop(outgoing, None):  # the caller cancelled
                session.queue.discard(outgoing)

    def _opened(self, session: S) -> None:
        self._session = session
        for room, key in self._rooms.items():
            session.join(room, key)
        self._pump()

    def _lost(self, reason: Problem, asked_to_wait: float = 0) -> None:
        self._session = None
        reason = self._redact(reason)
        if self._running:
            self._refused = reason.code in _LASTING
            if self._refused:
                reason = Problem(
                    "chat.sign_in_refused", {"minutes": REFUSED_RECONNECT / 60}, reason
                )
            delay = max(self._backoff.failed(time.monotonic()), asked_to_wait)
            self._set_timer(REFUSED_RECONNECT if self._refused else delay)
            self._report(None, reason)
            for room in list(self._rooms):
                self._report(room, Problem("chat.disconnected"))
        while self._unsettled:
            _, settled = self._unsettled.popitem()
            settled.errback(Offline("chat.connection_lost", reason, network=self.name))

    def _set_timer(self, delay: float) -> None:
        if self._timer and self._timer.active():
            self._timer.cancel()
        if self._running and delay < math.inf:
            self._timer = self._reactor.callLater(max(delay, 0), self._wake)

    def _wake(self) -> None:
        if self._session:
            self._pump()
        else:
            self._refused = False
            self._dial()

    def _pump(self) -> None:
        # Listeners and callers of `say` call back into us; events must still keep their order.
        self._poll_again = True
        if self._pumping:
            return
        self._pumping = True
        try:
            while self._poll_again and (session := self._session):
                self._poll_again = False
                events = session.poll()
                self._set_timer(session.wake_at - time.monotonic())
                for event in events:
                    if self._session is session:
                        self._act(event)
        finally:
            self._pumping = False

    def _act(self, event: Event) -> None:
        match event:
            case Settled(outgoing, error):
                if settled := self._unsettled.pop(outgoing, None):
                    settled.errback(error) if error else settled.callback(None)
            case _ if not self._running:
                pass  # while we say goodbye, only confirmations matter
            case Write(data) if self._listener.is_ours(self.name):
                self._write(data)
            case Message():
                self._tell(self._listener.heard, event)
            case SignedIn():
                self._backoff.succeeded(time.monotonic())
                self._report(None, None)
            case RoomChanged(room, trouble) if room in self._rooms:
                self._report(room, trouble and self._redact(trouble))
            case Notable(problem):
                log.warning("%s: %s", self.name, self._redact(problem))
            case HangUp(reason):
                self._session = None
                self._set_timer(math.inf)  # `_lost` sets the next one
                self._hang_up(reason)

    def _report(self, room: str | None, trouble: Problem | None) -> None:
        if self._troubles.get(room, "") == trouble:
            return
        self._troubles[room] = trouble
        if room is None:
            self._tell(self._listener.connection_changed, self.name, trouble)
        else:
            self._tell(self._listener.room_changed, self.name, room, trouble)

    def _tell(self, method: Callable[..., None], *arguments: object) -> None:
        try:
            method(*arguments)
        except Exception:  # it must not cost the events behind this one, nor the connection
            log.exception("%s: an event could not be handled", self.name)

    def _redact(self, problem: Problem) -> Problem:
        """Servers quote what they were sent."""
        facts = {
            name: self._without_secrets(fact) if isinstance(fact, str) else fact
            for name, fact in problem.facts.items()
        }
        return replace(problem, facts=facts)

    def _without_secrets(self, text: str) -> str:
        chat = self._settings
        for secret in filter(None, (chat.password, chat.server_password, chat.token)):
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
        return clean(text)
