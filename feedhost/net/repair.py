"""Rewrites an answer that browsers take and Twisted's parser would refuse. There is no I/O here."""

import re

from feedhost.net import limits
from feedhost.net.exchange import TOKEN, FetchError

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"\S+ 1\d\d\s")
_FOLD = re.compile(rb"\n(?=[ \t])")
_UNWANTED = re.compile(rf"(?im)\n(?:(?!{TOKEN}:).*|transfer-encoding: *identity *$)".encode())
_CHUNKED = re.compile(rb"\ntransfer-encoding:[ \t]*chunked", re.I)
_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")
_LONGEST_LINE = 16_000  # Twisted hangs up on a line of over 16,384 bytes.


class Repair:
    """For one answer. Headers too long for Twisted are left out, and put in `long_headers`."""

    def __init__(self) -> None:
        self.long_headers: list[bytes] = []
        self.received = 0
        self._held = bytearray()  # the start of a head, or of a chunk's size
        self._in_head = True
        self._to_pass = 0  # bytes before the next chunk's size, or negative if none is to come

    def feed(self, data: bytes) -> bytes:
        """What the parser is to get, now that these bytes have come. It may raise FetchError."""
        self.received += len(data)
        if self._to_pass < 0:
            return data
        self._held += data
        head = self._head(len(self._held) - len(data)) if self._in_head else b""
        return head if self._in_head else head + self._body()

    def _head(self, searched: int) -> bytes:
        held = self._held
        while True:
            if not b"HTTP/".startswith(held[:5].upper()):
                raise FetchError("net.not_http")
            end = _END_OF_HEAD.search(held, max(searched - 2, 0))
            if self.received - (len(held) - end.end() if end else 0) > limits.MAX_HEAD:
                raise FetchError("net.head_too_large", kilobytes=limits.MAX_HEAD >> 10)
            if not end:
                return b""
            head, searched = bytes(held[: end.start()]).removesuffix(b"\r"), 0
            del held[: end.end()]
            if not _INTERIM.match(head):
                break
        head = _UNWANTED.sub(b"", _FOLD.sub(b"", head.replace(b"\r\n", b"\n")))
        if len(head) > _LONGEST_LINE:
            status, *lines = head.split(b"\n")
            self.long_headers = [line for line in lines if len(line) > _LONGEST_LINE]
            head = b"\n".join([status, *(line for line in lines if len(line) <= _LONGEST_LINE)])
        self._in_head, self._to_pass = False, 0 if _CHUNKED.search(head) else -1
        return head + b"\n\n"

    def _body(self) -> bytes:
        """Takes the padding off each chunk's size."""
        held, passed = self._held, bytearray()
        while held:
            if self._to_pass:
                taken = len(held) if self._to_pass < 0 else min(self._to_pass, len(held))
                passed += held[:taken]
                self._to_pass -= taken
            elif size := _CHUNK_SIZE.match(held):
                taken, length = size.end(), int(size[1], 16)
                passed += b"%x\r\n" % length
                self._to_pass = length + len(b"\r\n") if length else -1
            elif b"\n" in held or len(held) > _LONGEST_LINE:
                taken, self._to_pass = 0, -1  # for the parser to refuse
            else:
                break
            del held[:taken]
        return bytes(passed)
