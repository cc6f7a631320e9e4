"""An answer, and the headers that every one carries."""

import gzip
from collections.abc import Mapping
from typing import Any, Self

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
        if self._gzipped:
            if self.headers["ETag"][2:].encode() in (request.getHeader(b"if-none-match") or b""):
                request.setResponseCode(304)
                return b""
            if b"gzip" in (request.getHeader(b"accept-encoding") or b""):
                request.setHeader(b"Content-Encoding", b"gzip")
                return self._gzipped
        return self.body
