"""Fetching: a turn at the host, a guarded connection, a whole answer, and the next redirect."""

from collections.abc import Coroutine
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from twisted.internet.defer import CancelledError, Deferred, DeferredSemaphore

from feedhost.config.settings import FetchSettings
from feedhost.model import FeedhostError
from feedhost.net import limits
from feedhost.net.compression import gunzip
from feedhost.net.dial import Dialler
from feedhost.net.exchange import Answer, FetchError, Request, Response
from feedhost.net.gemini import GeminiConnection
from feedhost.net.http import HttpConnection, Message
from feedhost.net.idle import IdleConnections
from feedhost.net.journey import Journey, located
from feedhost.net.known_hosts import vouch
from feedhost.net.tls import Trust, unverified
from feedhost.net.wire import refused_by_proxy

T = TypeVar("T")


class Client:
    def __init__(
        self, reactor: Any, settings: FetchSettings, trust: Trust, known_hosts: Path
    ) -> None:
        self._reactor = reactor
        self._per_host = settings.per_host
        self._trust = trust
        self._known_hosts = known_hosts
        self._dialler = Dialler(reactor, settings)
        self._idle = IdleConnections(reactor)
        self._turns: dict[str, DeferredSemaphore] = {}  # of the hosts in use
        self._running: set[Deferred[Any]] = set()
        self._closed = False

    async def fetch(self, request: Request) -> Response:
        """The last answer, whatever its status, or FetchError. It may be cancelled."""
        journey = Journey(request)
        seconds_left: float = limits.DEADLINE
        while True:
            host = journey.at.origin.site
            if host not in self._turns:
                self._turns[host] = DeferredSemaphore(self._per_host)
            await self._turns[host].acquire()
            try:
                began = self._reactor.seconds()
                ask = self._ask_gemini if journey.at.origin.scheme == "gemini" else self._ask_http
                answer = await self._within(seconds_left, ask(journey))
                seconds_left -= max(self._reactor.seconds() - began, 0)
            finally:
                self._end_turn(host)
            if request.gunzip and answer.status < 300:
                answer = answer._replace(body=gunzip(answer.body))
            if response := journey.advance(answer):
                return response

    async def check(self, url: str) -> None:
        """Raise FetchError if the guard would refuse an untrusted fetch. Nothing is dialled."""
        await self._within(limits.DEADLINE, self._dialler.permitted(located(url).origin.host))

    async def close(self) -> None:
        """Cancel every fetch, and return when every socket is closed."""
        self._closed = True
        for running in list(self._running):
            running.cancel()
        self._idle.forget()
        await self._dialler.close()

    def _end_turn(self, host: str) -> None:
        if self._turns[host].waiting:
            # Not at once: a long queue of instant failures would nest past the recursion limit.
            self._reactor.callLater(0, self._release, host)
        else:
            self._release(host)

    def _release(self, host: str) -> None:
        turns = self._turns[host]
        if not turns.waiting and turns.tokens + 1 == turns.limit:
            del self._turns[host]
        turns.release()

    async def _within(self, seconds: float, work: Coroutine[Any, Any, T]) -> T:
        if self._closed:
            work.close()
            raise CancelledError
        running = Deferred.fromCoroutine(work)
        timer = self._reactor.callLater(max(seconds, 0), running.cancel)
        self._running.add(running)
        try:
            return await running
        except CancelledError:
            if timer.active():
                raise
            raise FetchError(f"timed out after {limits.DEADLINE} seconds") from None
        finally:
            self._running.discard(running)
            if timer.active():
                timer.cancel()

    async def _ask_http(self, journey: Journey) -> Answer:
        origin, dialler = journey.at.origin, self._dialler
        secure = origin.scheme == "https"
        proxy_header = dialler.proxy_header if dialler.proxy and not secure else None
        message = Message(journey.method.encode(), journey.http_request(proxy_header))
        # A kept connection skips the guard, so it serves only requests trusted as its first was.
        key = (origin, journey.trusted)
        if answer := await self._idle.ask(key, message):
            return answer
        try:
            tls = self._trust.for_host(origin.host) if secure else None
        except FeedhostError as error:
            raise FetchError(str(error)) from None
        wire = await dialler.dial(origin, journey.trusted)
        connection = HttpConnection(wire, secure)
        wire.carry(connection, tls)
        answer = await connection.ask(message)
        if message.repeatable:
            self._idle.keep(key, connection)
        else:
            wire.abort()  # A close would wait for ever on a body that the server did not read.
        if answer.status == 407 and proxy_header is not None:
            raise refused_by_proxy(answer.status)
        return answer

    async def _ask_gemini(self, journey: Journey) -> Answer:
        origin, url = journey.at.origin, journey.at.anonymous
        if len(url) > limits.MAX_GEMINI_LINE:
            raise FetchError(f"a Gemini address has at most {limits.MAX_GEMINI_LINE} characters")
        if journey.method != "GET":
            raise FetchError(f"Gemini has no {journey.method}")
        wire = await self._dialler.dial(origin, journey.trusted)
        judge = partial(vouch, self._known_hosts, origin, self._reactor.seconds())
        connection = GeminiConnection(wire, url, judge)
        wire.carry(connection, unverified(origin.host))
        return await connection.answer
