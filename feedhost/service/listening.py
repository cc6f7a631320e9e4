"""Opens and closes the sockets that `web.listen` names."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from twisted.internet import endpoints
from twisted.internet.error import CannotListenError
from twisted.internet.protocol import Factory

from feedhost.config.listen import SystemdSockets, TcpAddress, UnixSocket, parse_listen
from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor

BACKLOG = 512
SOCKET_MODE = 0o660


class Listener:
    """Listens at one `web.listen` at a time."""

    def __init__(
        self, reactor: Reactor, factory: Factory, home: Path, inherited: Sequence[int]
    ) -> None:
        self.at = ""
        self.ports: list[Any] = []
        self._reactor = reactor
        self._factory = factory
        self._home = home
        self._inherited = list(inherited)
        self._adopted: list[Any] = []

    async def move(self, listen: str) -> None:
        """If the new place cannot be used, this raises and we are still at the old one."""
        before, old, new = self.at, self._place(self.at), self._place(listen)
        if new == old:
            return
        # From 127.0.0.1:8470 to 0.0.0.0:8470, say, we would be in our own way.
        same_port = (
            isinstance(old, TcpAddress) and isinstance(new, TcpAddress) and old.port == new.port
        )
        if same_port:
            await self.move("")
        try:
            ports = await self._open(new)
        except (CannotListenError, OSError) as error:
            if same_port:
                await self.move(before)
            fault = getattr(error, "socketError", error)
            cause = getattr(fault, "strerror", None) or fault
            raise FeedhostError("service.cannot_listen", listen=listen, reason=cause) from None
        retired, self.ports, self.at = self.ports, ports, listen
        for port in retired:
            if port in self._adopted:
                port.stopReading()  # to close it, Twisted would delete systemd's socket file
            else:
                with suppress(OSError):  # somebody has deleted the file already
                    await port.stopListening()

    def _place(self, listen: str) -> TcpAddress | UnixSocket | SystemdSockets | None:
        place = parse_listen(listen)
        return UnixSocket(self._home / place.path) if isinstance(place, UnixSocket) else place

    async def _open(self, place: TcpAddress | UnixSocket | SystemdSockets | None) -> list[Any]:
        endpoint: Any
        match place:
            case None:
                return []
            case SystemdSockets():
                return await self._adopt()
            case TcpAddress(host, port) if ":" in host:
                endpoint = endpoints.TCP6ServerEndpoint(self._reactor, port, BACKLOG, host)
            case TcpAddress(host, port):
                endpoint = endpoints.TCP4ServerEndpoint(self._reactor, port, BACKLOG, host)
            case UnixSocket(path):
                _remove_if_stale(path)
                endpoint = endpoints.UNIXServerEndpoint(
                    self._reactor, str(path), BACKLOG, SOCKET_MODE
                )
        return [await endpoint.listen(self._factory)]

    async def _adopt(self) -> list[Any]:
        families = {descriptor: _family(descriptor) for descriptor in self._inherited}
        self._inherited = []
        for descriptor, family in families.items():
            endpoint = endpoints.AdoptedStreamServerEndpoint(self._reactor, descriptor, family)
            self._adopted.append(await endpoint.listen(self._factory))
        if not self._adopted:
            raise OSError("systemd passed no socket when it started feedhost")
        for port in self._adopted:
            port.startReading()
        return self._adopted


def _family(descriptor: int) -> socket.AddressFamily:
    inherited = socket.socket(fileno=descriptor)
    try:
        if not inherited.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
            raise OSError("the socket unit needs ListenStream= and Accept=no")
        return inherited.family
    finally:
        inherited.detach()


def _remove_if_stale(path: Path) -> None:
    """A daemon that was killed leaves a socket's file behind, at which nobody answers."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            probe.setblocking(False)
            try:
                probe.connect(str(path))
            except ConnectionRefusedError:
                path.unlink()
