"""The Gemini protocol, with its answers put as HTTP's."""

import re
from collections.abc import Callable
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.x509 import Certificate
from twisted.internet.defer import Deferred
from twisted.internet.error import ConnectionDone
from twisted.internet.interfaces import IHandshakeListener
from twisted.internet.protocol import connectionDone
from twisted.protocols.basic import LineReceiver
from twisted.python.failure import Failure
from zope.interface import implementer

from feedhost.net import limits
from feedhost.net.connection import Connection, why_lost
from feedhost.net.exchange import Body, FetchError, Response

_HEAD = re.compile(rb"([1-6][0-9])(?:[ \t]+([^\r\n]*))?\r?")
# A status that is not listed means what the round one below it does.
_STATUSES = {
    10: (400, "Input Expected"),
    20: (200, "Success"),
    30: (302, "Temporary Redirect"),
    31: (301, "Permanent Redirect"),
    40: (503, "Temporary Failure"),
    41: (503, "Server Unavailable"),
    42: (500, "CGI Error"),
    43: (502, "Proxy Error"),
    44: (429, "Slow Down"),
    50: (400, "Permanent Failure"),
    51: (404, "Not Found"),
    52: (410, "Gone"),
    53: (421, "Proxy Request Refused"),
    59: (400, "Bad Request"),
    60: (401, "Client Certificate Required"),
    61: (403, "Certificate Not Authorised"),
    62: (403, "Certificate Not Valid"),
}


@implementer(IHandshakeListener)
class GeminiConnection(LineReceiver):
    """Asks for one URL, once `check` has not raised FetchError at the server's certificate."""

    transport: Any
    delimiter = b"\n"
    MAX_LENGTH = limits.MAX_GEMINI_LINE + len("20 \r")

    def __init__(
        self, connection: Connection, url: str, check: Callable[[Certificate], None], body: Body
    ) -> None:
        self._connection, self._url, self._check, self._body = connection, url, check, body
        self._head: re.Match[bytes] | None = None
        self.answer: Deferred[Response] = Deferred(lambda _: connection.abort())

    def handshakeCompleted(self) -> None:
        try:
            self._check(self.transport.getPeerCertificate().to_cryptography())
        except FetchError as failure:
            self._finish(failure)
        except (ValueError, UnsupportedAlgorithm):
            self._finish(FetchError("net.unreadable_certificate"))
        else:
            self.transport.write(f"{self._url}\r\n".encode())

    def lineReceived(self, line: bytes) -> None:
        self._head = _HEAD.fullmatch(line)
        self.setRawMode()  # type: ignore[no-untyped-call]
        if not self._head:
            self.lineLengthExceeded(line)
        elif not line.startswith(b"2"):
            self._finish(_answer(self._head, Body()))

    def lineLengthExceeded(self, line: bytes) -> None:
        self._finish(FetchError("net.not_gemini"))

    def rawDataReceived(self, data: bytes) -> None:
        try:
            if not self.answer.called:
                self._body.write(data)
        except FetchError as failure:
            self._finish(failure)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        # There is no length: only TLS's close_notify tells a whole body from a cut one.
        if self._head and isinstance(reason.value, ConnectionDone):
            self._finish(_answer(self._head, self._body))
        else:
            self._finish(why_lost(reason.value, bool(self._head or self.clearLineBuffer())))  # type: ignore[no-untyped-call]
        del self._body, self.answer  # They would hold a file open until the collector ran.

    def _finish(self, outcome: Response | FetchError) -> None:
        if self.answer.called:
            return
        self._connection.abort()
        if isinstance(outcome, FetchError):
            self._body.close()
            self.answer.errback(outcome)
        else:
            self.answer.callback(outcome)


def _answer(head: re.Match[bytes], body: Body) -> Response:
    code, meta = int(head[1]), (head[2] or b"").strip().decode("latin-1")
    status, phrase = _STATUSES.get(code) or _STATUSES[code // 10 * 10]
    headers = {"gemini-status": f"{code} {phrase}"}
    if status == 200:
        headers["content-type"] = meta or "text/gemini; charset=utf-8"
    elif status in (301, 302):
        headers["location"] = meta
    elif status == 429:
        headers["retry-after"] = meta
    return Response(status, "", headers, body)
