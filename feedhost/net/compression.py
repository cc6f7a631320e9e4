"""Undoing Content-Encoding, within the limit on a body's size."""

from isal import isal_zlib as zlib  # inflates in less than half the time

from feedhost.net import limits
from feedhost.net.exchange import FetchError

_GZIP = b"\x1f\x8b"
_STEP = 64 * 1024
_UNASKED = ("br", "zstd", "compress")


def too_large() -> FetchError:
    return FetchError(f"the answer is larger than {limits.MAX_BODY // 2**20} MB")


def decode(body: bytes, content_encoding: str) -> bytes:
    """The whole body. Names that are no coding, such as `none` or `utf-8`, are passed over."""
    for coding in map(str.strip, reversed(content_encoding.lower().split(",", 2))):
        if not body:
            break
        if coding in ("gzip", "x-gzip"):
            body = _inflate(body, 16 + zlib.MAX_WBITS)
        elif coding == "deflate":
            # RFC 9110 means zlib's wrapping, and some servers leave it off.
            wrapped = body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
            body = _inflate(body, zlib.MAX_WBITS if wrapped else -zlib.MAX_WBITS)
        elif coding in _UNASKED:
            raise FetchError(f"the answer is compressed with {coding}, which was not asked for")
    return body


def gunzip(data: bytes) -> bytes:
    """What a gzip file holds, within the limit, or FetchError. Other bytes come back unchanged."""
    return decode(data, "gzip") if data.startswith(_GZIP) else data


def _inflate(data: bytes, window: int) -> bytes:
    pieces, room, position = [], limits.MAX_BODY, 0
    for _ in range(limits.MAX_GZIP_MEMBERS):
        inflater = zlib.decompressobj(window)
        while not inflater.eof:
            step = data[position : position + _STEP]
            if not step:
                raise FetchError("the answer was cut short")
            try:
                pieces.append(inflater.decompress(step, room + 1))
            except zlib.error:  # type: ignore[misc]  # its stub declares an instance
                raise FetchError("the answer's compression is damaged") from None
            room -= len(pieces[-1])
            if room < 0:
                raise too_large()
            position += len(step) - len(inflater.unused_data)
        if not data.startswith(_GZIP, position):
            return b"".join(pieces)  # What follows, such as a cache's comment, is not the body.
    raise FetchError(f"the answer is compressed in more than {limits.MAX_GZIP_MEMBERS} parts")
