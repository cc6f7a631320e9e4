"""What is asked for, what came back, and what the answer says about asking again."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple, Protocol

from msgspec import Struct, field
from xxhash import xxh3_64

from feedhost.net import limits
from feedhost.problems import FeedhostError, Problem

REDIRECTS = (301, 302, 303, 307, 308)
TOKEN = r"[A-Za-z0-9!#$%&'*+.^_`|~-]+"  # a method, or a header's name

_MAX_AGE = re.compile(r'(?:^|[,;\s])max-age\s*=\s*"?(\d+)', re.I)
_NOT_CACHED = re.compile(r"(?:^|[,\s])no-(?:cache|store)\s*(?:,|$)", re.I)
_SECONDS = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_LONGEST = float(2**31)  # RFC 9111 reads any greater number of seconds as this one.


class FetchError(FeedhostError):
    """No whole answer came. Its facts hold no secret."""


class Unreachable(FetchError):
    """No connection could be made, or the server does not speak TLS on that port."""


class Body:
    """Written, and then read by one thread. Past a size, it is a nameless file in `folder`."""

    def __init__(
        self, data: bytes = b"", folder: str | None = None, max_size: int | None = None
    ) -> None:
        self.folder, self.size, self.hash = folder, 0, xxh3_64()
        self.max_size = max_size or limits.MAX_BODY
        self._file = SpooledTemporaryFile(limits.BODY_IN_MEMORY, dir=folder)  # noqa: SIM115
        if data:
            self.write(data)

    def check_size(self, size: int) -> None:
        if size > self.max_size:
            raise FetchError("net.too_large", megabytes=self.max_size // 2**20)

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self.check_size(self.size)
        self.hash.update(data)
        try:
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise FetchError("net.cannot_save", reason=error.strerror) from None

    def read(self, start: int = 0, most: int = -1) -> bytes:
        self._file.seek(start)
        return self._file.read(most)

    def pieces(self) -> Iterator[bytes]:
        return (self.read(start, limits.PIECE) for start in range(0, self.size, limits.PIECE))

    def close(self) -> None:
        with suppress(OSError):  # What a full disk refused is tried again here.
            self._file.close()

    __del__ = close


class Receiver(Protocol):
    """Takes the body of a 200 or a 206 as it comes, still encoded. Either call may refuse it.

    Such a fetch can last for hours, so it takes none of a host's turns: its caller limits it.
    """

    def begin(
        self, status: int, url: str, headers: Mapping[str, str], length: int, source: Any
    ) -> None:
        """`length` is 0 if unknown. `source` is a push producer, to be left unpaused."""

    def write(self, data: bytes) -> None: ...


class Request(Struct, frozen=True):
    url: str
    headers: tuple[tuple[str, str], ...] = ()  # sent to the URL's own origin only
    etag: str | None = None
    last_modified: str | None = None
    trusted: bool = False  # an operator named the URL, so its own origin may be private
    method: str = "GET"
    body: bytes | None = None
    gunzip: bool = False  # a body that is a gzip file is unpacked, whatever the headers say
    follow_redirects: bool = True
    max_size: int | None = None  # bytes, in place of limits.MAX_BODY
    deadline: float | None = None  # seconds, in place of limits.DEADLINE
    common_headers: tuple[tuple[str, str], ...] = ()  # sent to every origin, so none is secret
    receiver: Receiver | None = None

    def __repr__(self) -> str:
        from feedhost.net.urls import redact  # Unpacking a file need not wait for it.

        return f"<Request {self.method} {redact(self.url)}>"


class Message(NamedTuple):
    """What one HTTP server is sent."""

    method: str
    url: str
    target: str  # for the request's first line
    headers: dict[str, bytes]
    body: bytes | None = None
    cookies: Any = None  # the fetch's CookieJar
    max_size: int | None = None  # of the answer's body
    receiver: Receiver | None = None


class Response(Struct, frozen=True):
    status: int
    url: str  # after redirects; it keeps the request's credentials while on the same origin
    headers: dict[str, str] = {}  # lower-case names, and values read as Latin-1
    content: Body = field(default_factory=Body)
    moved_to: str | None = None  # where the leading run of permanent redirects ended

    @property
    def body(self) -> bytes:
        """All of the content, read into memory anew each time."""
        return self.content.read()

    @property
    def size(self) -> int:
        return self.content.size

    @property
    def digest(self) -> int:
        """The body's hash, as the database holds it."""
        return self.content.hash.intdigest() - 2**63

    @property
    def problem(self) -> Problem:
        """The status, which reads as `HTTP 404 Not Found`."""
        if status := self.headers.get("gemini-status"):
            return Problem("net.gemini_status", {"status": status})
        try:
            phrase = HTTPStatus(self.status).phrase
        except ValueError:
            return Problem("net.unknown_http_status", {"status": self.status})
        return Problem("net.http_status", {"status": self.status, "phrase": phrase})


def retry_after(response: Response, now: float) -> float | None:
    """For how many seconds the server asks to be left alone."""
    value = response.headers.get("retry-after", "")
    seconds = _seconds(value)
    return _until(value, response, now) if seconds is None else seconds


def fresh_for(response: Response, now: float) -> float | None:
    """For how many more seconds the server says that this answer holds."""
    control = response.headers.get("cache-control", "")
    if _NOT_CACHED.search(control):
        return None
    if max_age := _MAX_AGE.search(control):
        lifetime = _seconds(max_age[1])
    else:
        lifetime = _until(response.headers.get("expires", ""), response, now)
    if lifetime is None:
        return None
    return max(lifetime - (_seconds(response.headers.get("age", "")) or 0), 0)


def _seconds(text: str) -> float | None:
    return min(float(text), _LONGEST) if _SECONDS.fullmatch(text.strip()) else None


def _until(date: str, response: Response, now: float) -> float | None:
    """Seconds to a date, by the server's own clock where it gave one: that clock may be wrong."""
    then = _timestamp(date)
    if then is None:
        return None
    return max(then - (_timestamp(response.headers.get("date", "")) or now), 0)


def _timestamp(date: str) -> float | None:
    if not date:
        return None
    from email.utils import mktime_tz, parsedate_tz

    try:
        parsed = parsedate_tz(date)
        return float(mktime_tz(parsed)) if parsed else None
    except (ValueError, OverflowError):
        return None
