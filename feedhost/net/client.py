"""Fetching: a turn at the host, a guarded connection, a whole answer, and the next redirect."""

import os
from collections.abc import Coroutine
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from weakref import WeakValueDictionary

from twisted.internet.defer import CancelledError, Deferred, DeferredSemaphore
from twisted.internet.error import ConnectingCancelledError

from feedhost.config.settings import FetchSettings
from feedhost.net import limits
from feedhost.net.connector import Connector, refused_by_proxy
from feedhost.net.decompressor import Decompressor
from feedhost.net.exchange import Body, FetchError, Message, Request, Response, Unreachable
from feedhost.net.gemini import GeminiConnection
from feedhost.net.known_hosts import check_key
from feedhost.net.redirects import RedirectChain, located
from feedhost.net.tls import Trust
from feedhost.net.urls import Origin
from feedhost.reactor import Reactor

if TYPE_CHECKING:
    from feedhost.net.http import HttpConnection

T = TypeVar("T")
# A kept connection skips the guard, so it serves only requests that are trusted as its first was.
Route = tuple[Origin, bool]


class Client:
    def __init__(
        self, reactor: Reactor, settings: FetchSettings, trust: Trust, known_hosts: Path
    ) -> None:
        self._reactor = reactor
        self._per_host = settings.per_host
        self._trust = trust
        self._known_hosts = known_hosts
        # Large bodies go in the home if there is one, since /tmp is often kept in memory.
        self._folder = str(known_hosts.parent) if os.access(known_hosts.parent, os.W_OK) else None
        self._connector = Connector(reactor, settings)
        self._decompressor = Decompressor(reactor)
        self._idle: dict[HttpConnection, Route] = {}  # the longest idle first
        self._turns = WeakValueDictionary[str, DeferredSemaphore]()  # of the hosts in use
        self._running: set[Deferred[Any]] = set()
        self._closed = False

    async def fetch(self, request: Request) -> Response:
        """The last answer, whatever its status, or FetchError. It may be cancelled."""
        chain = RedirectChain(request)
        deadline, spent = request.deadline or limits.DEADLINE, 0.0
        while True:
            turns = self._turns.setdefault(chain.at.origin.site, DeferredSemaphore(self._per_host))
            if request.receiver:
                turns = DeferredSemaphore(1)  # It must hold up no poll of the same host.
            await turns.acquire()
            try:
                began = self._reactor.seconds()
                ask = self._ask_gemini if chain.at.origin.scheme == "gemini" else self._ask_http
                answer = await self._within(deadline, ask(chain), spent)
                spent += max(self._reactor.seconds() - began, 0)
            finally:
                if turns.waiting:  # Later, or a queue of instant failures would recurse too deep.
                    self._reactor.callLater(0, turns.release)
                else:
                    turns.release()
            if not chain.follow(answer):
                if request.receiver:
                    return chain.response(answer, Body())
                return chain.response(answer, await self._unpacked(answer, request.gunzip))

    async def check(self, url: str) -> None:
        """Raise FetchError if the guard would refuse an untrusted fetch. It does not connect."""
        await self._within(limits.DEADLINE, self._connector.permitted(located(url).origin.host))

    async def close(self) -> None:
        """Cancel every fetch, and return when every socket is closed."""
        self._closed = True
        for running in list(self._running):
            running.cancel()
        self._idle.clear()
        await self._connector.close()

    async def _within(self, seconds: float, work: Coroutine[Any, Any, T], spent: float = 0) -> T:
        if self._closed:
            work.close()
            raise CancelledError
        running = Deferred.fromCoroutine(work)
        timer = self._reactor.callLater(max(seconds - spent, 0), running.cancel)
        self._running.add(running)
        try:
            return await running
        except (CancelledError, ConnectingCancelledError) as stopped:
            if timer.active():
                raise CancelledError from None
            kind = FetchError if isinstance(stopped, CancelledError) else Unreachable
            raise kind("net.timed_out", seconds=seconds) from None
        finally:
            self._running.discard(running)
            if timer.active():
                timer.cancel()

    async def _unpacked(self, answer: Response, gunzip: bool) -> Body:
        coding = answer.headers.pop("content-encoding", "")
        try:
            return await self._decompressor.unpack(answer.content, coding, gunzip)
        except FetchError:
            if answer.status < 300:
                raise
            return Body()  # An error's status holds whatever became of its page.

    async def _ask_http(self, chain: RedirectChain) -> Response:
        from feedhost.net.http import HttpConnection  # treq is slow to import.

        origin, connector = chain.at.origin, self._connector
        proxied = connector.proxy and origin.scheme == "http"
        message = chain.message(connector.proxy_headers if proxied else None)
        route = (origin, chain.trusted)
        # The server may be closing a kept connection just now, or still sending more than it last
        # promised, so only what is safe to send twice is tried on one.
        repeatable = message.method in ("GET", "HEAD")
        if (
            repeatable
            and route in self._idle.values()
            and (answer := await self._ask_again(route, message))
        ):
            return answer
        tls = self._trust.for_https(origin.host) if origin.scheme == "https" else None
        connection = await connector.connect(*route)
        http = HttpConnection(self._reactor, connection, self._folder)
        connection.carry(http, tls)
        answer = await http.ask(message)
        if repeatable:
            self._keep(route, http)
        else:
            connection.abort()  # A close would wait for ever on a body that was not read.
        if answer.status == 407 and proxied:
            raise refused_by_proxy(answer.status)
        return answer

    async def _ask_again(self, route: Route, message: Message) -> Response | None:
        """The answer over a kept connection, or None if a new one is needed."""
        for http, its_route in reversed(self._idle.items()):
            if its_route == route and http.reusable:
                break
        else:
            return None
        del self._idle[http]
        try:
            answer = await http.ask(message)
        except FetchError:
            if http.status:
                raise
            return None
        self._keep(route, http)
        return None if answer.status == 408 else answer

    def _keep(self, route: Route, http: "HttpConnection") -> None:
        if http.reusable:
            self._idle[http] = route
            if len(self._idle) <= limits.MAX_IDLE:
                return
            del self._idle[http := next(iter(self._idle))]
        http.connection.close()

    async def _ask_gemini(self, chain: RedirectChain) -> Response:
        origin, url = chain.at.origin, chain.at.anonymous
        if len(url) > limits.MAX_GEMINI_LINE:
            raise FetchError("net.long_gemini_address", limit=limits.MAX_GEMINI_LINE)
        if chain.method != "GET":
            raise FetchError("net.gemini_method", method=chain.method)
        faults: list[object] = []
        tls = self._trust.for_gemini(origin.host, faults)
        check = partial(check_key, self._known_hosts, origin, self._reactor.seconds(), faults)
        connection = await self._connector.connect(origin, chain.trusted)
        body = Body(b"", self._folder, chain.request.max_size)
        gemini = GeminiConnection(connection, url, check, body)
        connection.carry(gemini, tls)
        return await gemini.answer
