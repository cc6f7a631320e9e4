"""Kept-alive connections, bounded over all hosts."""

from collections.abc import Hashable
from http import HTTPStatus
from typing import Any

from feedhost.net import limits
from feedhost.net.exchange import Answer, FetchError
from feedhost.net.http import HttpConnection, Message


class IdleConnections:
    """Connections kept for the next request. Past the limit, the longest idle one goes."""

    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._idle: dict[HttpConnection, tuple[Hashable, float]] = {}
        self._timer: Any = None

    async def ask(self, key: Hashable, message: Message) -> Answer | None:
        """The answer over a kept connection, or None if a new one is needed.

        The server may be closing it just now, or still sending more than it last promised, so
        only what is safe to send twice is tried.
        """
        if not message.repeatable or not (connection := self._take(key)):
            return None
        try:
            answer = await connection.ask(message)
        except FetchError:
            if connection.answered:
                raise
            return None
        self.keep(key, connection)
        return None if answer.status == HTTPStatus.REQUEST_TIMEOUT else answer

    def keep(self, key: Hashable, connection: HttpConnection) -> None:
        if not connection.reusable:
            connection.wire.close()
            return
        self._idle[connection] = (key, self._reactor.seconds() + limits.IDLE_SECONDS)
        if len(self._idle) > limits.MAX_IDLE:
            self._close(next(iter(self._idle)))
        self._timer = self._timer or self._reactor.callLater(limits.IDLE_SECONDS, self._expire)

    def forget(self) -> None:
        self._idle.clear()
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _take(self, key: Hashable) -> HttpConnection | None:
        for connection, (its_key, _) in reversed(self._idle.items()):
            if its_key == key and connection.reusable:
                del self._idle[connection]
                return connection
        return None

    def _expire(self) -> None:
        self._timer = None
        now = self._reactor.seconds()
        for connection, (_, until) in list(self._idle.items()):
            if until > now:
                self._timer = self._reactor.callLater(until - now, self._expire)
                break
            self._close(connection)

    def _close(self, connection: HttpConnection) -> None:
        del self._idle[connection]
        connection.wire.close()
