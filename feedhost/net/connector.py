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
        """The addresses of a host that a stranger's URL may reach, or else FetchError."""
        try:
            addresses = await self._resolver.addresses(host)
        except UnknownName:
            if self.proxy and not is_local_name(host):
                return []  # Behind a proxy, it is common that only the proxy can look names up.
            raise
        permitted = [address for address in addresses if self._guard.permits(address)]
        # A proxy picks the address itself, so every one has to pass.
        if not permitted or (self.proxy and permitted != addresses):
            raise FetchError(
                f"{host} is a private address; to allow it, add its range to fetch.allow_private"
            )
        return permitted

    async def connect(self, origin: Origin, trusted: bool) -> Connection:
        """A connection to the origin or, for plain HTTP through a proxy, to the proxy."""
        if not self.proxy:
            find = self._resolver.addresses if trusted else self.permitted
            return await self._connect(await find(origin.host), origin.port, origin.authority)
        if not trusted:
            await self.permitted(origin.host)
        proxy = self.proxy.origin
        addresses = await self._resolver.addresses(proxy.host)
        connection = await self._connect(addresses, proxy.port, f"the proxy {proxy.authority}")
        if origin.scheme != "http":
            await self._tunnel(connection, origin.host_and_port)
        return connection

    async def close(self) -> None:
        """Drop whatever is still open, and wait until it has gone."""
        closed = [connection.closed for connection in self._open]
        for connection in list(self._open):
            connection.abort()
        await gatherResults(closed)

    async def _connect(self, addresses: list[str], port: int, name: str) -> Connection:
        addresses = addresses[: limits.MAX_ADDRESSES]
        cause = ""
        for address in addresses:
            patience = None if address == addresses[-1] else limits.NEXT_ADDRESS_AFTER
            kind = TCP6ClientEndpoint if ":" in address else TCP4ClientEndpoint
            connection = Connection(self._reactor, self._open)
            try:
                await kind(self._reactor, address, port, patience).connect(connection)  # type: ignore[arg-type]
            except error.ConnectError as failure:
                # That this machine has no IPv6 says less than what an IPv4 address answered.
                if not (cause and isinstance(failure, error.NoRouteError)):
                    cause = _why_not_connected(failure)
            else:
                return connection
        raise (FetchError if self.proxy else Unreachable)(f"could not connect to {name}: {cause}")

    async def _tunnel(self, connection: Connection, target: str) -> None:
        from feedhost.net.http import HttpConnection

        http = HttpConnection(self._reactor, connection, None)
        connection.carry(http, None)
        headers = {"Host": target.encode(), **self.proxy_headers}
        try:
            answer = await http.ask(Message("CONNECT", f"http://{target}", target, headers))
        except FetchError as failure:
            raise FetchError(f"the proxy failed: {failure}") from None
        if answer.status // 100 != 2:
            connection.abort()
            raise refused_by_proxy(answer.status)


def refused_by_proxy(status: int) -> FetchError:
    cure = "; check the user and password in fetch.proxy" if status == 407 else ""
    return FetchError(f"the proxy answered {Response(status, '').problem}{cure}")


def _why_not_connected(failure: error.ConnectError) -> str:
    if isinstance(failure, error.TimeoutError | error.TCPTimedOutError):
        return "timed out"
    if isinstance(failure, error.ConnectionRefusedError):
        return "connection refused"
    number = failure.osError
    return (os.strerror(number) if isinstance(number, int) else str(failure)).lower().rstrip(".")
