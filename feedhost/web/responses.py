"""An answer, and the headers that every one carries."""

import gzip
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Self

from isal import igzip
from twisted.web.resource import Resource
from xxhash import xxh3_64_hexdigest

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; media-src 'self'; frame-src 'self'; manifest-src 'self'; "
    "form-action 'self'; base-uri 'none'"
)
_ALWAYS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# For pages that show items, if `web.media_proxy` is off.
WITHOUT_PROXY = {
    "Content-Security-Policy": _ALWAYS["Content-Security-Policy"].replace(
        "img-src 'self' data:; media-src 'self'", "img-src * data:; media-src *"
    )
}


def accepts_gzip(request: Any) -> bool:
    return _names_gzip(request.getHeader(b"accept-encoding") or b"")


@lru_cache(maxsize=16)
def _names_gzip(header: bytes) -> bool:
    from werkzeug.http import parse_accept_header  # slow to import, and the daemon starts without

    return parse_accept_header(header.decode("latin-1"))["gzip"] > 0


class Response(Resource):
    isLeaf = True

    def __init__(
        self,
        body: bytes = b"",
        kind: str = "text/html",
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        Resource.__init__(self)
        self.body = body
        self.status = status
        self.headers = {**_ALWAYS, "Content-Type": f"{kind}; charset=utf-8", **(headers or {})}
        self._gzipped = b""

    def compressed(self) -> Self:
        """Quickly, for it is sent once."""
        self._gzipped = igzip.compress(self.body, 1, mtime=0)
        return self

    def reusable(self, cache_control: str = "no-cache") -> Self:
        """Make it ready to be sent many times, to anyone."""
        self._gzipped = gzip.compress(self.body, 5, mtime=0)
        self.headers |= {
            "ETag": f'W/"{xxh3_64_hexdigest(self.body)}"',
            "Vary": ", ".join(filter(None, ("Accept-Encoding", self.headers.get("Vary")))),
            "Cache-Control": cache_control,
        }
        return self

    def render(self, request: Any) -> bytes:
        request.setResponseCode(self.status)
        for name, value in self.headers.items():
            request.setHeader(name, value)
        tag = self.headers.get("ETag")
        if (
            self._gzipped
            and tag
            and tag[2:].encode() in (request.getHeader(b"if-none-match") or b"")
        ):
            request.setResponseCode(304)
            return b""
        if self._gzipped and accepts_gzip(request):
            request.setHeader(b"Content-Encoding", b"gzip")
            return self._gzipped
        return self.body
