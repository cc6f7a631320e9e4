"""From an origin to a connection. The address that the guard passed is the one connected to."""

import os

from twisted.internet import error
from twisted.internet.defer import gatherResults
from twisted.internet.endpoints import TCP4ClientEndpoint, TCP6ClientEndpoint

from feedhost.config.settings import FetchSettings
from feedhost.net import limits
from feedhost.net.connection import Connection
from feedhost.net.exchange import FetchError, Message, Response, Unreachable
from feedhost.net.guard import Guard, is_local_name
from feedhost.net.names import Resolver, UnknownName
from feedhost.net.redirects import basic_auth
from feedhost.net.urls import Origin, locate
from feedhost.problems import Problem
from feedhost.reactor import Reactor


class Connector:
    def __init__(self, reactor: Reactor, settings: FetchSettings) -> None:
        self._reactor = reactor
        self._guard = Guard(settings.allow_private)
        self._resolver = Resolver(reactor)
        self._open: set[Connection] = set()
        self.proxy = locate(settings.proxy) if settings.proxy else None
        login = self.proxy.userinfo if self.proxy else ""
        self.proxy_headers = {"Proxy-Authorization": basic_auth(login)} if login else {}

    async def permitted(self, host: str) -> list[str]:
        """The addresses of a host that an untrusted URL may reach, or else FetchError."""
        try:
            addresses = await self._resolver.addresses(host)
        except UnknownName:
            if self.proxy and not is_local_name(host):
                return []  # Behind a proxy, it is common that only the proxy can look names up.
            raise
        permitted = [address for address in addresses if self._guard.permits(address)]
        # A proxy picks the address itself, so every one has to pass.
        if not permitted or (self.proxy and permitted != addresses):
            raise FetchError("net.private_address", host=host)
        return permitted

    async def connect(self, origin: Origin, trusted: bool) -> Connection:
        """A connection to the origin or, for plain HTTP through a proxy, to the proxy."""
        if not self.proxy:
            find = self._resolver.addresses if trusted else self.permitted
            return await self._connect(await find(origin.host), origin)
        if not trusted:
            await self.permitted(origin.host)
        proxy = self.proxy.origin
        addresses = await self._resolver.addresses(proxy.host)
        connection = await self._connect(addresses, proxy)
        if origin.scheme != "http":
            await self._tunnel(connection, origin.host_and_port)
        return connection

    async def close(self) -> None:
        """Drop whatever is still open, and wait until it has gone."""
        closed = [connection.closed for connection in self._open]
        for connection in list(self._open):
            connection.abort()
        await gatherResults(closed)

    async def _connect(self, addresses: list[str], origin: Origin) -> Connection:
        addresses = addresses[: limits.MAX_ADDRESSES]
        cause = None
        for address in addresses:
            timeout = None if address == addresses[-1] else limits.NEXT_ADDRESS_AFTER
            kind = TCP6ClientEndpoint if ":" in address else TCP4ClientEndpoint
            connection = Connection(self._reactor, self._open)
            try:
                await kind(self._reactor, address, origin.port, timeout).connect(connection)  # type: ignore[arg-type]
            except error.ConnectError as failure:
                # That this machine has no IPv6 says less than what an IPv4 address answered.
                if not (cause and isinstance(failure, error.NoRouteError)):
                    cause = _why_not_connected(failure)
            else:
                return connection
        if self.proxy:
            raise FetchError("net.proxy_unreachable", server=origin.authority, cause=cause)
        raise Unreachable("net.unreachable", server=origin.authority, cause=cause)

    async def _tunnel(self, connection: Connection, target: str) -> None:
        from feedhost.net.http import HttpConnection

        http = HttpConnection(self._reactor, connection, None)
        connection.carry(http, None)
        headers = {"Host": target.encode(), **self.proxy_headers}
        try:
            answer = await http.ask(Message("CONNECT", f"http://{target}", target, headers))
        except FetchError as failure:
            raise FetchError("net.proxy_failed", cause=failure) from None
        if answer.status // 100 != 2:
            connection.abort()
            raise refused_by_proxy(answer.status)


def refused_by_proxy(status: int) -> FetchError:
    code = "net.proxy_wants_login" if status == 407 else "net.proxy_refused"
    return FetchError(code, cause=Response(status, "").problem)


def _why_not_connected(failure: error.ConnectError) -> Problem:
    if isinstance(failure, error.TimeoutError | error.TCPTimedOutError):
        return Problem("net.connection_timed_out")
    if isinstance(failure, error.ConnectionRefusedError):
        return Problem("net.connection_refused")
    reason = os.strerror(failure.osError) if isinstance(failure.osError, int) else str(failure)
    return Problem.quoting(reason.lower().rstrip("."))
