"""One TCP connection: made, tunnelled through a proxy if need be, handed on, and closed."""

import os
import re
from typing import Any

from OpenSSL import SSL
from twisted.internet import error
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator
from twisted.internet.protocol import ClientFactory, Protocol, connectionDone
from twisted.protocols.tls import TLSMemoryBIOFactory, TLSMemoryBIOProtocol
from twisted.python.failure import Failure

from feedhost.model import FeedhostError
from feedhost.net import limits
from feedhost.net.exchange import FetchError, Response, Unreachable

_STATUS = re.compile(rb"HTTP/1\.\d (\d{3})")
_END_OF_HEAD = re.compile(rb"\n\r?\n")


class Wire(Protocol, ClientFactory):
    """Its own factory, since it makes one connection. It stays in `open_wires` until closed."""

    noisy = False
    transport: Any

    def __init__(self, reactor: Any, open_wires: set["Wire"]) -> None:
        self._reactor = reactor
        self._open_wires = open_wires
        self._waiting: Deferred[None] | None = None
        self._watchers: list[Deferred[None]] = []
        self._carried: Any = None
        self._proxy_said = b""

    def connect(self, address: str, port: int, timeout: float | None) -> Deferred[None]:
        """Dial an IP address. It fails with Twisted's ConnectError."""
        self._waiting = Deferred(lambda _: self.abort())
        self._open_wires.add(self)
        self._connector = self._reactor.connectTCP(address, port, self, timeout)
        return self._waiting

    def tunnel(self, request: bytes) -> Deferred[None]:
        """Send a CONNECT request, and wait for the proxy to agree."""
        self._waiting = Deferred(lambda _: self.abort())
        self.transport.write(request)
        return self._waiting

    def carry(self, protocol: Any, tls: IOpenSSLClientConnectionCreator | None) -> None:
        if tls:
            factory = TLSMemoryBIOFactory(tls, True, self, self._reactor)
            protocol = TLSMemoryBIOProtocol(factory, protocol)
        self._carried = protocol
        protocol.makeConnection(self.transport)

    def close(self) -> None:
        """Say goodbye, without waiting for the peer's as Twisted's TLS would."""
        if isinstance(self._carried, TLSMemoryBIOProtocol):
            self._carried.loseConnection()
        self.transport.loseConnection()

    def abort(self) -> None:
        self._waiting = None
        if self.transport:
            self.transport.abortConnection()
        else:
            self._connector.disconnect()

    def closed(self) -> Deferred[None]:
        self._watchers.append(Deferred())
        return self._watchers[-1]

    def buildProtocol(self, addr: object) -> "Wire":
        return self

    def connectionMade(self) -> None:
        self._wake(None)

    def clientConnectionFailed(self, connector: object, reason: Failure) -> None:
        self._forget()
        self._wake(reason.value)

    def dataReceived(self, data: bytes) -> None:
        if self._carried:
            self._carried.dataReceived(data)
            return
        self._proxy_said += data
        status = _STATUS.match(self._proxy_said)
        if len(self._proxy_said) > limits.MAX_HEAD or (len(self._proxy_said) > 12 and not status):
            self._wake(FetchError("the proxy's answer is not valid HTTP"))
        elif status and _END_OF_HEAD.search(self._proxy_said):
            code = int(status[1])
            self._wake(None if code // 100 == 2 else refused_by_proxy(code))

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        carried, self._carried = self._carried, None
        if carried:
            carried.connectionLost(reason)
        self._forget()
        self._wake(FetchError("the proxy hung up without answering"))

    def _wake(self, failure: BaseException | None) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting and failure:
            waiting.errback(failure)
        elif waiting:
            waiting.callback(None)

    def _forget(self) -> None:
        self._open_wires.discard(self)
        self._connector = None  # It points back here, and a cycle would wait for the collector.
        for watcher in self._watchers:
            watcher.callback(None)


def refused_by_proxy(status: int) -> FetchError:
    cure = "; check the user and password in fetch.proxy" if status == 407 else ""
    return FetchError(f"the proxy answered {Response(status, '').problem}{cure}")


def why_not_connected(failure: error.ConnectError) -> str:
    if isinstance(failure, error.TimeoutError | error.TCPTimedOutError):
        return "timed out"
    if isinstance(failure, error.ConnectionRefusedError):
        return "connection refused"
    number = failure.osError
    return (os.strerror(number) if isinstance(number, int) else str(failure)).lower().rstrip(".")


def why_lost(reason: BaseException | None, answered: bool) -> FetchError:
    """Put into words why a connection ended before its answer did."""
    if isinstance(reason, FeedhostError):
        return FetchError(str(reason))
    if isinstance(reason, SSL.Error) and not answered:
        details = reason.args[0] if reason.args and isinstance(reason.args[0], list) else []
        detail = details[0][-1] if details else "no reason given"
        if detail in ("wrong version number", "packet length too long"):
            return Unreachable("the server does not speak TLS on this port")
        return FetchError(f"the TLS handshake failed: {detail}")
    if answered:
        return FetchError("the answer was cut short")
    return FetchError("the server hung up without answering")
