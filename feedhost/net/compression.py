"""Undoing compression a piece at a time, so that a Body's limit stops it."""

import re
from collections.abc import Generator
from functools import partial
from typing import Any

from isal import isal_zlib as zlib  # inflates in less than half the time

from feedhost.net import limits
from feedhost.net.exchange import Body, FetchError

Pieces = Generator[bytes, None, None]

GZIP = re.compile(rb"\x1f\x8b")
_ZSTD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip


def gunzip(data: bytes) -> bytes:
    """What a gzip file holds, within the limit, or FetchError. Other bytes come back unchanged."""
    if not GZIP.match(data):
        return data
    unpacked = Body()
    for piece in inflate("gzip", Body(data)):
        unpacked.write(piece)
    return unpacked.read()


def inflate(coding: str, packed: Body) -> Pieces:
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
        step, cap, damaged, next_part = limits.PIECE, [limits.PIECE], zlib.error, GZIP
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


def unpack_brotli(packed: Body) -> Pieces:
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
