"""One TCP connection, which carries one protocol after another, with or without TLS."""

from typing import Any

from OpenSSL import SSL
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IOpenSSLClientConnectionCreator
from twisted.internet.protocol import Factory, Protocol, connectionDone
from twisted.protocols.tls import TLSMemoryBIOFactory, TLSMemoryBIOProtocol
from twisted.python.failure import Failure

from feedhost.net.exchange import FetchError, Unreachable
from feedhost.reactor import Reactor


class Connection(Protocol, Factory):
    """Its own factory, since it is made once. While open, it is in `open_connections`."""

    noisy = False
    transport: Any

    def __init__(self, reactor: Reactor, open_connections: set["Connection"]) -> None:
        self._reactor = reactor
        self._open_connections = open_connections
        self._carried: Any = None
        self.closed: Deferred[None] = Deferred()

    def carry(self, protocol: Any, tls: IOpenSSLClientConnectionCreator | None) -> None:
        if tls:
            factory = TLSMemoryBIOFactory(tls, True, self, self._reactor)
            protocol = TLSMemoryBIOProtocol(factory, protocol)
        self._carried = protocol
        protocol.makeConnection(self.transport)

    def close(self) -> None:
        """Close without waiting for the peer's close_notify, as Twisted's TLS would."""
        if isinstance(self._carried, TLSMemoryBIOProtocol):
            self._carried.loseConnection()
            # Or the end is an error, whose traceback keeps all of OpenSSL's buffers in a cycle.
            self._carried.getHandle().set_shutdown(SSL.SENT_SHUTDOWN | SSL.RECEIVED_SHUTDOWN)
        self.transport.loseConnection()

    def abort(self) -> None:
        if not self.closed.called:
            self.transport.abortConnection()

    def buildProtocol(self, addr: object) -> "Connection":
        self._open_connections.add(self)
        return self

    def dataReceived(self, data: bytes) -> None:
        self._carried.dataReceived(data)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._open_connections.discard(self)
        carried, self._carried = self._carried, None
        if carried:
            carried.connectionLost(reason)
        self.closed.callback(None)


def why_lost(reason: BaseException | None, answered: bool) -> FetchError:
    """Why a connection ended before its answer did."""
    if isinstance(reason, FetchError):
        return reason
    if isinstance(reason, SSL.Error) and not answered:
        details = reason.args[0] if reason.args and isinstance(reason.args[0], list) else []
        detail = details[0][-1] if details else None
        if detail in ("wrong version number", "packet length too long"):
            return Unreachable("net.no_tls")
        return (
            FetchError("net.handshake_failed", reason=detail)
            if detail
            else FetchError("net.handshake_failed_silently")
        )
    return FetchError("net.cut_short" if answered else "net.hung_up")
