"""HTTP/1.1 on one connection, through treq, with the limits that treq lacks.

    treq -> _Agent -> Twisted's agent, pool and parser -> HttpConnection -> Connection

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
from feedhost.net.exchange import NOT_HTTP, REDIRECTS, Answer, Body, FetchError, Message, too_large
from feedhost.net.repair import Repair
from feedhost.reactor import Reactor

# Of these a repeat is a mistake, and joining it on would spoil the value.
_SINGLE = {"age", "content-type", "date", "etag", "expires", "last-modified", "location"}
_SINGLE |= {"retry-after"}
_IN_COOKIE = bytes(range(0x20, 0x7F)).replace(b"%", b"")
_SHORTEST_GZIP = 18


class _ExactUrl(EncodedURL):
    """An address that is in ASCII already. Parsing it is slow, and would refuse `_` in a host."""

    def __init__(self, text: str) -> None:
        self.text = text

    def to_uri(self) -> "_ExactUrl":
        return self

    def to_text(self, with_password: bool = False) -> str:
        return self.text


class _Agent:
    """Stands under treq for one request, and gathers the answer."""

    def __init__(self, agent: ProxyAgent, message: Message, body: Body) -> None:
        self._agent, self._message = agent, message
        self.repair = Repair()
        self.status, self.body = 0, body
        self.headers: dict[str, str] = {}
        self.length = 0  # as promised
        self.ended: bool | BaseException = False

    def send(self) -> None:
        method, url, _, _, data, cookies = self._message
        response = HTTPClient(self, cookies).request(  # type: ignore[arg-type]
            method, _ExactUrl(url), data=data, allow_redirects=False, unbuffered=True
        )
        response.addCallback(lambda head: head.collect(self.body.write)).addBoth(self._end)

    def request(self, method: bytes, uri: bytes, headers: Any, bodyProducer: Any) -> Any:
        """Our headers go on here, as treq would add to one and let another hide its cookies."""
        ours = dict(self._message.headers)
        for cookie in map(unquote_to_bytes, headers.getRawHeaders(b"Cookie", ())):
            ours["Cookie"] = b"; ".join(filter(None, [ours.get("Cookie"), cookie]))
        headers = Headers({name.encode(): [value] for name, value in ours.items()})
        sent = self._agent.request(method, self._message.target.encode(), headers, bodyProducer)
        return sent.addCallback(self._begin)

    def _begin(self, head: Any) -> Any:
        for line in self.repair.long_headers:
            head.headers.addRawHeader(*map(bytes.strip, line.split(b":", 1)))
        for raw_name, raw_values in head.headers.getAllRawHeaders():
            name = raw_name.decode("latin-1").lower()
            value = raw_values[0] if name in _SINGLE else b", ".join(raw_values)
            self.headers[name] = value.decode("latin-1")
        self.status, self.length = head.code, head.length if isinstance(head.length, int) else 0
        # treq sees no other header, or it would inflate without a limit. Its jar takes only ASCII.
        cookies = head.headers.getRawHeaders(b"Set-Cookie", ()) if head.code in REDIRECTS else ()
        head.headers = Headers({"Set-Cookie": [quote(each, _IN_COOKIE) for each in cookies]})
        return head

    def _end(self, failure: Failure | None) -> None:
        self.ended = (failure and failure.value) or True

    def is_whole_gzip(self) -> bool:
        """Whether gzip's last field has come, from a server that promised the unpacked length."""
        return (
            "gzip" in self.headers.get("content-encoding", "").lower()
            and _SHORTEST_GZIP < self.body.size < self.length
            and int.from_bytes(self.body.read(self.body.size - 4), "little") == self.length
        )


class HttpConnection(Protocol):
    """To Twisted's agent, this is both the endpoint and the transport that it gives."""

    transport: Any

    def __init__(self, reactor: Reactor, connection: Connection, folder: str | None) -> None:
        self._reactor, self.connection, self._folder = reactor, connection, folder
        self._pool: Any = HTTPConnectionPool(reactor)
        self._pool.retryAutomatically = False
        self._pool.cachedConnectionTimeout = limits.IDLE_SECONDS
        self._parser: Any = None
        self._asked: tuple[_Agent, Deferred[Answer]] | None = None
        self._tunnel = False
        self.answered = False  # whether the last request got as far as a status
        self.reusable = True

    def ask(self, message: Message) -> Deferred[Answer]:
        # Of Twisted's agents, only this one sends a target without respelling it.
        twisted_agent = ProxyAgent(self, self._reactor, self._pool)
        agent = _Agent(twisted_agent, message, Body(folder=self._folder))
        answer: Deferred[Answer] = Deferred(lambda _: self._drop())
        self._asked, self._tunnel = (agent, answer), message.method == "CONNECT"
        try:
            agent.send()
        except ValueError:
            self._drop()
            raise FetchError("the address cannot be put in a request") from None
        return answer

    def dataReceived(self, data: bytes) -> None:
        if not self._asked:
            self._drop()
            return
        agent = self._asked[0]
        try:
            self._parser.dataReceived(agent.repair.feed(data))
        except FetchError as failure:
            agent.ended = failure
        self._settle(None)

    def connectionLost(self, reason: Failure = connectionDone) -> None:
        self._end_parser(reason)
        self._settle(reason.value)

    def _settle(self, lost: BaseException | None) -> None:
        """Answer the asker if the outcome is known. Twisted's parser is off the stack by now."""
        if not self._asked:
            return
        agent, waiting = self._asked
        self.answered, failure = agent.status > 0, self._failure(agent, lost)
        if self._tunnel and self.answered:
            self._end_parser(connectionDone)  # The rest belongs to the next protocol.
        elif agent.is_whole_gzip():
            self._drop()
        elif failure or (agent.status in REDIRECTS and not agent.ended):
            # A redirect or a Retry-After holds whatever became of the page that explains it.
            self._drop()
            agent.body.close()
            if failure and agent.status < 300:
                waiting.errback(failure)
                return
            agent.body = Body()
        elif not agent.ended:
            return
        self._asked = None
        waiting.callback(Answer(agent.status, agent.headers, agent.body))

    def _failure(self, agent: _Agent, lost: BaseException | None) -> FetchError | None:
        if isinstance(agent.ended, FetchError):
            return agent.ended
        if agent.length > limits.MAX_BODY:
            return too_large()
        if lost is None:
            return None if isinstance(agent.ended, bool) else FetchError(NOT_HTTP)
        # Where only hanging up marks the end, many servers skip TLS's goodbye; none needs a reset.
        hung_up = (
            isinstance(lost, ConnectionDone) or self.transport is not self.connection.transport
        )
        return (
            None if agent.ended is True and hung_up else why_lost(lost, agent.repair.received > 0)
        )

    def _end_parser(self, reason: Failure) -> None:
        parser, self._parser, self.reusable = self._parser, None, False
        if parser:
            parser.connectionLost(reason)
            self._pool.closeCachedConnections()

    def _drop(self) -> None:
        self._asked, self.reusable = None, False
        self.connection.abort()

    # What Twisted's agent and parser call:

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
        if not self._asked:  # It has been idle for too long.
            self.connection.close()

    def _nothing(self, *_: object) -> None:
        """A body is written at once and read as it comes, so nothing need pause."""

    pauseProducing = resumeProducing = registerProducer = unregisterProducer = _nothing
