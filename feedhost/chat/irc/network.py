"""The socket under an IRC session."""

import socket
import time
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from OpenSSL import SSL
from twisted.internet import error
from twisted.internet.defer import Deferred
from twisted.internet.endpoints import HostnameEndpoint, wrapClientTLS
from twisted.internet.interfaces import IHandshakeListener
from twisted.internet.protocol import Factory, connectionDone
from twisted.protocols.basic import LineOnlyReceiver
from twisted.protocols.policies import ProtocolWrapper
from twisted.python.failure import Failure
from zope.interface import implementer

from feedhost.chat.driver import CONNECT_TIMEOUT, GOODBYE_TIMEOUT, STOPPING, Driver
from feedhost.chat.irc.lines import encode
from feedhost.chat.irc.session import IrcSession
from feedhost.chat.network import Listener
from feedhost.config.settings import ChatSettings
from feedhost.net.tls import Trust
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor

TLS_PORT, PLAIN_PORT = 6697, 6667
MAX_INCOMING = 16384  # bytes in one line; the protocol allows 8,703 with tags
HANDSHAKE_TIMEOUT = 10.0  # seconds
DEAD_PATH_TIMEOUT = 60  # seconds without an acknowledgement from the server's machine


class IrcNetwork(Driver[IrcSession]):
    def __init__(
        self, reactor: Reactor, name: str, settings: ChatSettings, listener: Listener, trust: Trust
    ) -> None:
        super().__init__(reactor, name, settings, listener)
        url = urlsplit(settings.url)
        self._secure = url.scheme == "ircs"
        self._host = url.hostname or ""
        self._port = url.port or (TLS_PORT if self._secure else PLAIN_PORT)
        self._where = f"{self._host}:{self._port}"
        self._no_tls = Problem("chat.irc_tls_failed", {"server": self._where})
        self._trust = trust
        self._dialling: Deferred[Any] | None = None
        self._link: _Link | None = None
        self._greeted = False  # whether this server has ever spoken IRC to us

    @property
    def encrypted(self) -> bool:
        return self._secure

    def _dial(self) -> None:
        endpoint: Any = HostnameEndpoint(self._reactor, self._host, self._port, CONNECT_TIMEOUT)
        if self._secure:
            try:
                options = self._trust.for_host(self._host, self._settings.certificate)
            except FeedhostError as failed:
                self._lost(failed.problem)
                return
            endpoint = wrapClientTLS(options, endpoint)
        self._dialling = endpoint.connect(Factory.forProtocol(lambda: _Link(self, self._reactor)))
        self._dialling.addErrback(lambda failure: self._lost(self._explain(failure)))

    def link_made(self, link: "_Link") -> None:
        self._link = link
        link.socket.setTcpNoDelay(True)
        link.watch_path()
        has_secret = self._settings.password or self._settings.server_password
        if self._secure:
            link.abort_in(HANDSHAKE_TIMEOUT, self._no_tls)
        elif has_secret and crosses_internet(link.socket.getPeer().host):
            self._hang_up(Problem("chat.unencrypted"))
        else:
            self.link_ready()

    def link_ready(self) -> None:
        self._opened(IrcSession(self.name, self._settings, time.monotonic))

    def line_received(self, raw: bytes) -> None:
        if self._session:
            self._greeted = True
            self._session.receive(raw)
            self._pump()

    def link_lost(self, link: "_Link", failure: Failure) -> None:
        self._link = None
        self._lost(link.reason or self._explain(failure))

    def _write(self, data: bytes) -> None:
        if self._link:
            self._link.socket.write(data)

    def _hang_up(self, reason: Problem) -> None:
        if self._link:
            self._link.abort(reason)

    async def _close(self) -> None:
        if link := self._link:
            if self._session and self._session.signed_in:
                self._write(encode("QUIT", "Stopping"))
                link.abort_in(GOODBYE_TIMEOUT, STOPPING)
            else:
                link.abort(STOPPING)
            await link.closed
        elif self._dialling:
            self._dialling.cancel()

    def _explain(self, failure: Failure) -> Problem:
        where = self._where
        match failure.value:
            case FeedhostError() as failed:
                return failed.problem
            case SSL.Error():
                return self._no_tls
            case error.DNSLookupError():
                return Problem("chat.no_host", {"host": self._host})
            case error.ConnectionRefusedError():
                return Problem("chat.connection_refused", {"server": where})
            case error.ConnectionClosed() if not (self._secure or self._greeted):
                return Problem("chat.closed_at_once", {"server": where})
            case error.ConnectionClosed():
                return Problem("chat.closed", {"server": where})
        return Problem("chat.unreachable", {"server": where, "reason": failure.getErrorMessage()})


def crosses_internet(address: str) -> bool:
    return ip_address(address).is_global


@implementer(IHandshakeListener)
class _Link(LineOnlyReceiver):
    delimiter = b"\n"  # a CR before it is dropped with the parsing
    MAX_LENGTH = MAX_INCOMING

    def __init__(self, network: IrcNetwork, reactor: Reactor) -> None:
        self.closed: Deferred[None] = Deferred()
        self.reason: Problem | None = None
        self._network = network
        self._reactor = reactor
        self._deadline: Any = None

    @property
    def socket(self) -> Any:
        return self.transport

    def abort(self, reason: Problem) -> None:
        self.reason = self.reason or reason
        self.socket.abortConnection()

    def abort_in(self, seconds: float, reason: Problem) -> None:
        self._clear_deadline()
        self._deadline = self._reactor.callLater(seconds, self.abort, reason)

    def watch_path(self) -> None:
        """Have TCP tell a path that has died from a server that is only slow."""
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            self._raw.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in (
                (socket.TCP_KEEPIDLE, DEAD_PATH_TIMEOUT // 2),
                (socket.TCP_KEEPINTVL, DEAD_PATH_TIMEOUT // 6),
                (socket.TCP_USER_TIMEOUT, DEAD_PATH_TIMEOUT * 1000),
            ):
                self._raw.setsockopt(socket.IPPROTO_TCP, option, value)

    def _clear_deadline(self) -> None:
        if self._deadline and self._deadline.active():
            self._deadline.cancel()

    def handshakeCompleted(self) -> None:
        self._clear_deadline()
        self._network.link_ready()

    def connectionMade(self) -> None:
        tcp = self.socket
        while isinstance(tcp, ProtocolWrapper):  # as TLS is
            tcp = tcp.transport
        self._raw = tcp.getHandle()
        self._network.link_made(self)

    def dataReceived(self, data: bytes) -> None:
        LineOnlyReceiver.dataReceived(self, data)
        # A server that waits for our ACK of a PONG would hold the next line back for 40 ms.
        if hasattr(socket, "TCP_QUICKACK") and self._raw.fileno() >= 0:
            self._raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)

    def lineReceived(self, line: bytes) -> None:
        self._network.line_received(line)

    def lineLengthExceeded(self, line: bytes) -> None:
        self.abort(Problem("chat.overlong_input", {"limit": MAX_INCOMING}))

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._clear_deadline()
        self._network.link_lost(self, reason)
        self.closed.callback(None)
