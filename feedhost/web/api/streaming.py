"""Sends a long JSON list in parts."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

import msgspec
from isal import isal_zlib
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IPushProducer
from zope.interface import implementer

from feedhost.reactor import Reactor
from feedhost.web.responses import Response, accepts_gzip

STALLED_SECONDS = 120  # for an app to read one part; Twisted has no timeout during an answer
_GZIP = 31  # zlib's name for that framing


@implementer(IPushProducer)
class JsonStream:
    """Nothing is sent before the first `write`, so until then a failure can have its own answer."""

    def __init__(self, reactor: Reactor, request: Any, opening: bytes, closing: bytes) -> None:
        self._reactor = reactor
        self._request = request
        self._opening, self._closing = opening, closing
        self._headers = Response(kind="application/json").headers
        self._packer = None
        if accepts_gzip(request):
            self._packer = isal_zlib.compressobj(1, wbits=_GZIP)
            self._headers["Content-Encoding"] = "gzip"
        self._resumed: Deferred[None] | None = None
        self._begun = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if not failure:
            rest = self._packed(self._opening + self._closing)
            self.write(rest + (self._packer.flush() if self._packer else b""))
        if self._begun and not self._is_gone:
            self._request.unregisterProducer()
            if failure:  # so that the app knows that it has only a part
                self._request.transport.abortConnection()
            else:
                self._request.finish()

    async def is_wanted(self) -> bool:
        """Waits until the app has read what it was sent. False if it has left."""
        if self._resumed:
            timer = self._reactor.callLater(
                STALLED_SECONDS, self._request.transport.abortConnection
            )
            await self._resumed
            if timer.active():
                timer.cancel()
        return not self._is_gone

    def encode(self, values: Sequence[object]) -> bytes:
        """For `write`. It may run in a thread."""
        if not values:
            return b""
        before, self._opening = self._opening or b",", b""
        return self._packed(before + memoryview(msgspec.json.encode(values))[1:-1])

    def write(self, data: bytes) -> None:
        if self._is_gone:
            return
        if not self._begun:
            self._begun = True
            for name, value in self._headers.items():
                self._request.setHeader(name, value)
            self._request.notifyFinish().addErrback(lambda _: self.resumeProducing())
            with suppress(OSError):  # on a Unix socket
                # Or the last part would wait for the app to acknowledge the one before.
                self._request.transport.setTcpNoDelay(True)
            self._request.registerProducer(self, True)
        self._request.write(data)

    def pauseProducing(self) -> None:
        self._resumed = self._resumed or Deferred()

    def resumeProducing(self) -> None:
        waiting, self._resumed = self._resumed, None
        if waiting:
            waiting.callback(None)

    def stopProducing(self) -> None:
        """`notifyFinish` tells of that."""

    @property
    def _is_gone(self) -> bool:
        return self._request.channel is None

    def _packed(self, data: bytes) -> bytes:
        return self._packer.compress(data) if self._packer else data
