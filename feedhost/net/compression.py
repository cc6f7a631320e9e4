"""Undoing compression a piece at a time, so that a Body's limit stops it."""

import re
from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import islice
from traceback import clear_frames
from typing import Any

from isal import isal_zlib as zlib  # inflates in less than half the time
from twisted.internet.defer import DeferredLock
from twisted.internet.task import Cooperator

from feedhost.net import limits
from feedhost.net.exchange import Body, FetchError
from feedhost.reactor import Reactor

Pieces = Generator[bytes, None, None]

_GZIP = re.compile(rb"\x1f\x8b")
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip
_STEPS_AT_ONCE = 16


def gunzip(data: bytes) -> bytes:
    """What a gzip file holds, within the limit, or FetchError. Other bytes come back unchanged."""
    if not _GZIP.match(data):
        return data
    unpacked = Body()
    for piece in _inflate("gzip", Body(data)):
        unpacked.write(piece)
    return unpacked.read()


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
        return await self._run("gzip", body) if gunzip and _GZIP.match(body.read(0, 2)) else body

    async def _run(self, coding: str, packed: Body) -> Body:
        body = Body(folder=packed.folder)
        pieces = _brotli(packed) if coding == "br" else _inflate(coding, packed)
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


def _inflate(coding: str, packed: Body) -> Pieces:
    """gzip and zstd may come in several parts, one after another."""
    start: Any
    damaged: Any
    if coding == "zstd":
        import zstandard

        start = zstandard.ZstdDecompressor(max_window_size=limits.MAX_BODY).decompressobj
        # Its output cannot be capped, so its input is: 32 bytes unpack to about 1 MB at most.
        step, cap, damaged, next_part = 32, [], zstandard.ZstdError, _ZSTD
    else:
        window, first = 16 + zlib.MAX_WBITS, packed.read(0, 2)
        if coding == "deflate":  # RFC 9110 means zlib's wrapping, and some servers leave it off.
            wrapped = first[0] & 0x0F == 8 and int.from_bytes(first) % 31 == 0
            window = zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS
        start = partial(zlib.decompressobj, window)
        step, cap, damaged, next_part = limits.PIECE, [limits.PIECE], zlib.error, _GZIP
    position = 0
    for _ in range(limits.MAX_COMPRESSED_PARTS):
        inflater = start()
        while not inflater.eof:
            if not (data := inflater.unconsumed_tail):
                data = packed.read(position, step)
                position += len(data)
            try:
                piece = inflater.decompress(data, *cap)
            except damaged:
                raise FetchError("net.damaged_compression", coding=coding) from None
            if not (data or piece or inflater.eof):
                raise FetchError("net.cut_short")
            yield piece
        position -= len(inflater.unused_data)
        if not next_part.match(packed.read(position, 4)):
            return  # What follows, such as a cache's comment, is not the body.
    raise FetchError("net.too_many_parts", limit=limits.MAX_COMPRESSED_PARTS)


def _brotli(packed: Body) -> Pieces:
    import brotli

    inflater = brotli.Decompressor()
    try:
        for data in packed.pieces():
            yield inflater.process(data, output_buffer_limit=limits.PIECE)
            while piece := inflater.process(b"", output_buffer_limit=limits.PIECE):
                yield piece
    except brotli.error:
        raise FetchError("net.damaged_compression", coding="br") from None
    if not inflater.is_finished():
        raise FetchError("net.cut_short")
