"""Passes one file from its publisher to a browser as it comes, no faster than the browser reads."""

import re
from collections.abc import Mapping
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.interfaces import IPushProducer

from feedhost.config.duration import HOUR
from feedhost.net.client import Client
from feedhost.net.exchange import FetchError, Request
from feedhost.net.media_types import media_type
from feedhost.reactor import Reactor
from feedhost.web.endpoint import plain
from feedhost.web.media.turns import Turn
from feedhost.web.responses import Response

LARGEST_PICTURE = 64 * 2**20  # bytes
LARGEST_RECORDING = 16 * 2**30
LARGEST_ERROR_PAGE = 2**20
ANSWER_SECONDS = 20  # until the publisher's headers, redirects included
PICTURE_SECONDS = 120  # for all of it
SILENT_SECONDS = 300  # for a recording, as when its player is paused; it then asks for the rest
RECORDING_SECONDS = 6 * HOUR

# An SVG that is opened as a page runs no script, loads nothing and has no origin.
FILE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; sandbox"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_ASKING = (("Accept", "image/*, audio/*, video/*, */*;q=0.5"), ("Accept-Encoding", "identity"))
_RANGE = re.compile(r"bytes=(?:[0-9]{1,18}-[0-9]{0,18}|-[0-9]{1,18})")
# No ETag or date is passed on, for a publisher could know a browser by what it sends back.
_PASSED_ON = {
    "accept-ranges": re.compile("bytes"),
    "content-encoding": re.compile("gzip|deflate|br|zstd"),
    "content-range": re.compile(r"bytes [0-9]{1,18}-[0-9]{1,18}/(?:[0-9]{1,18}|\*)"),
}


class Relay:
    """The receiver of a fetch."""

    def __init__(self, reactor: Reactor, request: Any, caching: dict[str, str], turn: Turn) -> None:
        self._reactor = reactor
        self._request = request
        self._caching = caching
        self._turn = turn
        self._source: IPushProducer | None = None
        self._is_recording = self._left = False
        self._room = 0  # bytes that may still come

    async def run(self, client: Client, url: str, trusted: bool) -> Response | None:
        """None once it has answered by itself."""
        request, self._url = self._request, url
        wanted = (request.getHeader(b"range") or b"").decode("latin-1")
        asking = Request(
            url,
            common_headers=_ASKING + (("Range", wanted),) * bool(_RANGE.fullmatch(wanted)),
            trusted=trusted,
            max_size=LARGEST_ERROR_PAGE,
            deadline=RECORDING_SECONDS,
            receiver=self,
        )
        self._timer = self._reactor.callLater(ANSWER_SECONDS, lambda: fetching.cancel())
        fetching = Deferred.fromCoroutine(client.fetch(asking))
        request.notifyFinish().addErrback(lambda _: self._leave(fetching))
        whole = request.method == b"HEAD"
        try:
            answer = await fetching
            whole, status = True, answer.status if answer.status in (404, 410, 416) else 502
            refusal = f"Its server answered {answer.problem}."
        except FetchError as error:
            status, refusal = 502, str(error)
        except CancelledError:
            status, refusal = 504, "Its server took too long."
        finally:
            if self._timer.active():
                self._timer.cancel()
        if not self._source:
            return plain(status, refusal)
        self._end(whole)
        return None

    def begin(
        self, status: int, url: str, headers: Mapping[str, str], length: int, source: IPushProducer
    ) -> None:
        kind = media_type(headers.get("content-type", ""), url, self._url)
        if not kind:
            raise FetchError("media.not_media")
        self._is_recording = not kind.startswith("image/")
        self._room = LARGEST_RECORDING if self._is_recording else LARGEST_PICTURE
        if length > self._room:
            raise FetchError("net.too_large", megabytes=self._room >> 20)
        ours = FILE_HEADERS | self._caching | {"Content-Type": kind}
        for name, form in _PASSED_ON.items():
            if form.fullmatch(value := headers.get(name, "").strip().lower()):
                ours[name] = value
        if length:
            ours["Content-Length"] = str(length)
        ours["X-Accel-Buffering"] = "no"  # or nginx would read the whole file to its disk
        self._request.setResponseCode(status)
        for name, value in ours.items():
            self._request.setHeader(name, value)
        self._source = source
        self._request.registerProducer(source, True)
        if self._request.method == b"HEAD":
            self._timer.reset(0)
        elif self._is_recording:
            self._timer.reset(SILENT_SECONDS)
            self._reactor.callLater(0, self._turn.loaded)
        else:
            self._timer.reset(PICTURE_SECONDS)

    def write(self, data: bytes) -> None:
        self._room -= len(data)
        if self._room < 0:
            raise FetchError("media.endless")
        if self._request.method != b"HEAD":
            if self._is_recording:
                self._timer.reset(SILENT_SECONDS)
            else:
                self._turn.moved()
            self._request.write(data)

    def _leave(self, fetching: Deferred[Any]) -> None:
        self._left = True
        fetching.cancel()

    def _end(self, whole: bool) -> None:
        assert self._source
        self._source.resumeProducing()  # Its connection may be kept for another fetch.
        if self._left:
            return
        self._request.unregisterProducer()
        if whole:
            self._request.finish()
        else:  # so that the browser knows that it has only a part
            self._request.transport.abortConnection()
