"""HTTP/1.1 on one connection, with the limits that Twisted's client lacks.

This drives the protocol that Twisted's Agent does. Agent itself would only add a pool with no
overall bound, and dialling that the guard cannot see.
"""

import re
from typing import Any, NamedTuple

from twisted.internet.defer import Deferred, succeed
from twisted.internet.error import ConnectionDone
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure
from twisted.web._newclient import HEADER, HTTP11ClientProtocol, HTTPClientParser, ResponseDone
from twisted.web.http import PotentialDataLoss

from feedhost.net import limits
from feedhost.net.compression import decode, too_large
from feedhost.net.exchange import REDIRECTS, TOKEN, Answer, FetchError
from feedhost.net.wire import Wire, why_lost

# Of these a repeat is a mistake, and joining it on would spoil the value.
_SINGLE = {"age", "content-type", "date", "etag", "expires", "last-modified", "location"}
_SINGLE |= {"retry-after"}
_HEADER_LINE = re.compile(rf"{TOKEN}:|[ \t]|\r?$".encode())


class Message(NamedTuple):
    """A request's bytes, in the shape that Twisted's protocol takes."""

    method: bytes
    data: bytes
    persistent: bool = True

    @property
    def repeatable(self) -> bool:
        return self.method in (b"GET", b"HEAD")

    def writeTo(self, transport: Any) -> Deferred[None]:
        transport.write(self.data)
        return succeed(None)


class _LenientParser(HTTPClientParser):
    """Reads very long headers and passes over malformed ones, as browsers do."""

    MAX_LENGTH = limits.MAX_HEAD

    def lineReceived(self, line: bytes) -> None:
        if self.state != HEADER or _HEADER_LINE.match(line):
            super().lineReceived(line)  # type: ignore[no-untyped-call]


class _Reader(Protocol):
    """Gathers one answer."""

    def __init__(self) -> None:
        self.head: Any = None
        self.body = bytearray()
        self.end: Failure | None = None

    def begin(self, head: Any) -> None:
        self.head = head
        head.deliverBody(self)

    def dataReceived(self, data: bytes) -> None:
        self.body += data

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self.end = reason


class HttpConnection(HTTP11ClientProtocol):
    def __init__(self, wire: Wire, secure: bool) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.wire = wire
        self.answered = False  # whether the last request got as far as a status
        self.reusable = False
        self._secure = secure
        self._received = 0
        self._asked: tuple[_Reader, Deferred[Answer]] | None = None

    def ask(self, message: Message) -> Deferred[Answer]:
        reader = _Reader()
        answer: Deferred[Answer] = Deferred(lambda _: self._drop())
        self._asked, self._received, self.reusable = (reader, answer), 0, False
        self.request(message).addCallbacks(reader.begin, reader.connectionLost)  # type: ignore[arg-type]
        if self._parser:
            self._parser.__class__ = _LenientParser  # The base class offers no way to choose one.
        return answer

    def connectionMade(self) -> None:
        pass  # A request is one write, so the base class's TCP_NODELAY is a wasted call.

    def dataReceived(self, data: bytes) -> None:
        if not self._asked:
            self._drop()
            return
        self._received += len(data)
        super().dataReceived(data)  # type: ignore[no-untyped-call]
        self._settle(None)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self.reusable = False
        super().connectionLost(reason)  # type: ignore[no-untyped-call]
        self._settle(reason.value)

    def _settle(self, lost: BaseException | None) -> None:
        """Answer the asker if the outcome is known. Twisted's parser is off the stack by now."""
        if not self._asked:
            return
        reader, waiting = self._asked
        self.answered = reader.head is not None
        try:
            answer = self._outcome(reader, lost)
        except FetchError as failure:
            self._drop()
            if reader.head is None or reader.head.code < 300:
                waiting.errback(failure)
            else:  # A redirect or a Retry-After holds whatever became of the page that explains it.
                waiting.callback(_answer(reader.head))
            return
        if answer:
            self._asked = None
            self.reusable = self.state == "QUIESCENT" and not self.transport.disconnecting  # type: ignore[union-attr]
            waiting.callback(answer)

    def _outcome(self, reader: _Reader, lost: BaseException | None) -> Answer | None:
        head, end = reader.head, reader.end
        if head is None and self._received > limits.MAX_HEAD:
            raise FetchError(f"the answer's headers are larger than {limits.MAX_HEAD // 1024} kB")
        promised = head.length if head and isinstance(head.length, int) else 0
        if max(promised, len(reader.body)) > limits.MAX_BODY:
            raise too_large()
        if end is None:
            if head and head.code in REDIRECTS:
                raise FetchError("a redirect's body is not worth waiting for")
            return None
        # Where only hanging up marks the end, many servers skip TLS's goodbye; none needs a reset.
        hung_up = isinstance(lost, ConnectionDone) or (self._secure and lost is not None)
        if isinstance(end.value, ResponseDone) or (end.type is PotentialDataLoss and hung_up):
            answer = _answer(head)
            coding = answer.headers.pop("content-encoding", "")
            return answer._replace(body=decode(bytes(reader.body), coding))
        if lost is None:
            raise FetchError("the answer is not valid HTTP")
        raise why_lost(lost, self._received > 0)

    def _drop(self) -> None:
        self._asked, self.reusable = None, False
        self.wire.abort()


def _answer(head: Any) -> Answer:
    headers, cookies = {}, []
    for raw_name, raw_values in head.headers.getAllRawHeaders():
        name = raw_name.decode("latin-1").lower()
        values = [value.decode("latin-1") for value in raw_values]
        headers[name] = values[0] if name in _SINGLE else ", ".join(values)
        if name == "set-cookie":
            cookies = values
    return Answer(head.code, headers, b"", cookies)
