"""Unpacks an answer's body without holding up the reactor."""

from contextlib import closing
from functools import partial
from itertools import islice
from traceback import clear_frames

from twisted.internet.defer import DeferredLock
from twisted.internet.task import Cooperator

from feedhost.net.compression import GZIP, inflate, unpack_brotli
from feedhost.net.exchange import Body, FetchError
from feedhost.reactor import Reactor

_STEPS_AT_ONCE = 16


class Decompressor:
    """Large bodies are unpacked in slices of time, between the reactor's other work."""

    def __init__(self, reactor: Reactor) -> None:
        self._slices = Cooperator(scheduler=partial(reactor.callLater, 0))
        self._large_window = DeferredLock()

    async def unpack(self, body: Body, content_encoding: str, gunzip: bool) -> Body:
        """Names that are no coding, such as `none` or `utf-8`, are passed over."""
        for coding in map(str.strip, reversed(content_encoding.lower().split(",", 2))):
            if not body.size:
                break
            if coding in ("gzip", "x-gzip", "deflate"):
                body = await self._run(coding, body)
            elif coding in ("br", "zstd"):
                async with self._large_window:  # Each may hold tens of MB of its own output.
                    body = await self._run(coding, body)
            elif coding == "compress":
                raise FetchError("net.unwanted_compression")
        return await self._run("gzip", body) if gunzip and GZIP.match(body.read(0, 2)) else body

    async def _run(self, coding: str, packed: Body) -> Body:
        body = Body(b"", packed.folder, packed.max_size)
        pieces = unpack_brotli(packed) if coding == "br" else inflate(coding, packed)
        steps = map(body.write, pieces)
        try:
            with closing(packed), closing(pieces):  # which ends the slices, if this is cancelled
                if len(list(islice(steps, _STEPS_AT_ONCE))) == _STEPS_AT_ONCE:
                    await self._slices.coiterate(steps)
        except Exception as failure:
            body.close()
            clear_frames(failure.__traceback__)  # They hold the inflater, and so its window.
            raise
        return body
