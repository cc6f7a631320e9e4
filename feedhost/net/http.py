"""HTTP/1.1 on one connection, through treq, with the limits that treq lacks.

Twisted's pool has no bound over all hosts and cannot tell a trusted request from another, so each
connection has a pool to itself, and the client chooses among connections.
"""

from typing import Any
from urllib.parse import quote, unquote_to_bytes

from hyperlink import EncodedURL
from treq.client import HTTPClient
from twisted.internet.defer import Deferred, succeed
from twisted.internet.error import ConnectionDone
from twisted.internet.protocol import Protocol, connectionDone
from twisted.python.failure import Failure
from twisted.web.client import HTTPConnectionPool, ProxyAgent
from twisted.web.http_headers import Headers

from feedhost.net import limits
from feedhost.net.connection import Connection, why_lost
from feedhost.net.exchange import REDIRECTS, Body, FetchError, Message, Response
from feedhost.net.repair import Repair
from feedhost.reactor import Reactor

# Of these a repeat is a mistake, and joining it on would spoil the value.
_SINGLE = {"age", "content-type", "date", "etag", "expires", "last-modified", "location"}
_SINGLE |= {"retry-after"}
_IN_COOKIE = bytes(range(0x20, 0x7F)).replace(b"%", b"")


class _ExactUrl(EncodedURL):
    """An address that is in ASCII already. Parsing it is slow, and would refuse `_` in a host."""

    def __init__(self, text: str) -> None:
        self.text = text

    def to_uri(self) -> "_ExactUrl":
        return self

    def to_text(self, with_password: bool = False) -> str:
        return self.text


class HttpConnection(Protocol):
    """It is on both sides of Twisted's agent: treq's agent above, and the transport below."""

    transport: Any

    def __init__(self, reactor: Reactor, connection: Connection, folder: str | None) -> None:
        self._reactor, self.connection, self._folder = reactor, connection, folder
        self._pool: Any = HTTPConnectionPool(reactor)
        self._pool.retryAutomatically = False
        self._pool.cachedConnectionTimeout = limits.IDLE_SECONDS
        self._parser: Any = None
        self._waiting: Deferred[Response] | None = None
        self.reusable = True

    def ask(self, message: Message) -> Deferred[Response]:
        self._message, self._repair = message, Repair()
        self._body = Body(b"", self._folder, message.max_size)
        self._headers: dict[str, str] = {}
        self.status = self._length = 0  # until the head has come
        self._ended: bool | BaseException = False
        self._waiting = Deferred(lambda _: self._drop())
        treq, url = HTTPClient(self, message.cookies), _ExactUrl(message.url)  # type: ignore[arg-type]
        response = treq.request(
            message.method, url, data=message.body, allow_redirects=False, unbuffered=True
        )
        response.addCallback(lambda head: head.collect(self._write))
        response.addBoth(self._end)
        return self._waiting

    def request(self, method: bytes, uri: bytes, headers: Any, bodyProducer: Any) -> Any:
        """Our headers go on here, as treq would add to one and let another hide its cookies."""
        ours = dict(self._message.headers)
        for cookie in map(unquote_to_bytes, headers.getRawHeaders(b"Cookie", ())):
            ours["Cookie"] = b"; ".join(filter(None, [ours.get("Cookie"), cookie]))
        headers = Headers({name.encode(): [value] for name, value in ours.items()})
        # Of Twisted's agents, only this one sends a target without respelling it.
        agent, target = ProxyAgent(self, self._reactor, self._pool), self._message.target.encode()
        if target.startswith(b"//"):  # It would take brackets here for an IPv6 address's.
            target = target.replace(b"[", b"%5B").replace(b"]", b"%5D")
        return agent.request(method, target, headers, bodyProducer).addCallback(self._begin)

    def _begin(self, head: Any) -> Any:
        for line in self._repair.long_headers:
            head.headers.addRawHeader(*map(bytes.strip, line.split(b":", 1)))
        for raw_name, raw_values in head.headers.getAllRawHeaders():
            name = raw_name.decode("latin-1").lower()
            value = raw_values[0] if name in _SINGLE else b", ".join(raw_values)
            self._headers[name] = value.decode("latin-1")
        self.status, self._length = head.code, head.length if isinstance(head.length, int) else 0
        self._receiver = self._message.receiver if head.code in (200, 206) else None
        if self._receiver:
            url, source = self._message.url, self.connection.transport
            self._receiver.begin(head.code, url, self._headers, self._length, source)
        else:
            self._body.check_size(self._length)
        # treq sees no other header, or it would inflate without a limit. Its jar takes only ASCII.
        cookies = head.headers.getRawHeaders(b"Set-Cookie", ()) if head.code in REDIRECTS else ()
        head.headers = Headers({"Set-Cookie": [quote(each, _IN_COOKIE) for each in cookies]})
        return head

    def _write(self, data: bytes) -> None:
        (self._receiver or self._body).write(data)

    def _end(self, failure: Failure | None) -> None:
        self._ended = (failure and failure.value) or True

    def dataReceived(self, data: bytes) -> None:
        if not self._waiting:
            self._drop()
            return
        try:
            self._parser.dataReceived(self._repair.feed(data))
        except FetchError as failure:
            self._ended = failure
        self._settle(None if isinstance(self._ended, bool) else FetchError("net.not_http"))

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._end_parser(reason)
        if self._waiting:
            # Where hanging up marks the end, many servers skip close_notify; none needs a reset.
            secure = self.transport is not self.connection.transport
            whole = self._ended is True and (secure or reason.check(ConnectionDone))
            self._settle(None if whole else why_lost(reason.value, self._repair.received > 0))

    def _settle(self, failure: FetchError | None) -> None:
        """Answer the asker if the outcome is known. Twisted's parser is off the stack by now."""
        waiting, body = self._waiting, self._body
        assert waiting
        failure = self._ended if isinstance(self._ended, FetchError) else failure
        if self._message.method == "CONNECT" and self.status:
            self._end_parser(connectionDone)  # The rest belongs to the next protocol.
        elif self._is_whole_gzip():
            self._waiting = None
            self._drop()
        elif failure or (self.status in REDIRECTS and not self._ended):
            self._drop()
            if failure and self.status < 300:
                waiting.errback(failure)
                return
            body = Body()  # A redirect or a Retry-After holds whatever became of its page.
        elif not self._ended:
            return
        self._waiting = None
        del self._body  # or a kept connection would hold its file open
        waiting.callback(Response(self.status, self._message.url, self._headers, body))

    def _is_whole_gzip(self) -> bool:
        """Whether gzip's last field has come, from a server that promised the unpacked length."""
        return (
            "gzip" in self._headers.get("content-encoding", "").lower()
            and 4 < self._body.size < self._length
            and int.from_bytes(self._body.read(self._body.size - 4), "little") == self._length
        )

    def _end_parser(self, reason: Failure) -> None:
        parser, self._parser, self.reusable = self._parser, None, False
        if parser:
            parser.connectionLost(reason)
            self._pool.closeCachedConnections()

    def _drop(self) -> None:
        if self._waiting:
            self._body.close()
        self._waiting, self.reusable = None, False
        self.connection.abort()

    # The endpoint and the transport of Twisted's agent:

    def connect(self, factory: Any) -> Deferred[Any]:
        self._parser = factory.buildProtocol(None)
        self._parser.makeConnection(self)
        return succeed(self._parser)

    def write(self, data: bytes) -> None:
        self.transport.write(data)

    def writeSequence(self, data: list[bytes]) -> None:
        self.transport.write(b"".join(data))

    def loseConnection(self) -> None:
        self.reusable = False
        if not self._waiting:  # It has been idle for too long.
            self.connection.close()

    def _nothing(self, *_: object) -> None:
        """A body is written at once and read as it comes, so nothing need pause."""

    pauseProducing = resumeProducing = registerProducer = unregisterProducer = _nothing
