"""From an origin to a connection. The address that the guard passed is the one dialled."""

from typing import Any

from twisted.internet.defer import gatherResults
from twisted.internet.error import ConnectError, NoRouteError

from feedhost.config.settings import FetchSettings
from feedhost.net import limits
from feedhost.net.exchange import FetchError, Unreachable
from feedhost.net.guard import Guard, is_local_name
from feedhost.net.journey import basic_auth
from feedhost.net.names import Resolver, UnknownName
from feedhost.net.urls import Origin, locate
from feedhost.net.wire import Wire, why_not_connected


class Dialler:
    def __init__(self, reactor: Any, settings: FetchSettings) -> None:
        self._reactor = reactor
        self._guard = Guard(settings.allow_private)
        self._resolver = Resolver(reactor)
        self._wires: set[Wire] = set()
        self.proxy = locate(settings.proxy) if settings.proxy else None
        self.proxy_header = b""
        if self.proxy and self.proxy.userinfo:
            self.proxy_header = b"Proxy-Authorization: %b\r\n" % basic_auth(self.proxy.userinfo)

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

    async def dial(self, origin: Origin, trusted: bool) -> Wire:
        """A connection to the origin or, for plain HTTP through a proxy, to the proxy."""
        if not self.proxy:
            find = self._resolver.addresses if trusted else self.permitted
            return await self._connect(await find(origin.host), origin.port, origin.authority)
        if not trusted:
            await self.permitted(origin.host)
        proxy = self.proxy.origin
        addresses = await self._resolver.addresses(proxy.host)
        wire = await self._connect(addresses, proxy.port, f"the proxy {proxy.authority}")
        if origin.scheme != "http":
            target = origin.host_and_port.encode()
            head = b"CONNECT %b HTTP/1.1\r\nHost: %b\r\n%b\r\n"
            try:
                await wire.tunnel(head % (target, target, self.proxy_header))
            except FetchError:
                wire.abort()
                raise
        return wire

    async def close(self) -> None:
        """Drop whatever is still open, and wait until it has gone."""
        closed = [wire.closed() for wire in self._wires]
        for wire in list(self._wires):
            wire.abort()
        await gatherResults(closed)

    async def _connect(self, addresses: list[str], port: int, name: str) -> Wire:
        addresses = addresses[: limits.MAX_ADDRESSES]
        cause = ""
        for address in addresses:
            wire = Wire(self._reactor, self._wires)
            patience = None if address == addresses[-1] else limits.NEXT_ADDRESS_AFTER
            try:
                await wire.connect(address, port, patience)
            except ConnectError as failure:
                # That this machine has no IPv6 says less than what an IPv4 address answered.
                if not (cause and isinstance(failure, NoRouteError)):
                    cause = why_not_connected(failure)
            else:
                return wire
        raise Unreachable(f"could not connect to {name}: {cause}")
