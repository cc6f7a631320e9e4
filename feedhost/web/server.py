"""The HTTP server: limits on a request's size, the host and path that it may name, and who answers.

The pages, and with them Klein and Jinja2, are imported when the first is asked for.
"""

import gc
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes, urlsplit

from twisted.web.resource import Resource
from twisted.web.server import Request, Site

from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.config.listen import TcpAddress, parse_listen
from feedhost.web.addresses import path_prefix, plain_address
from feedhost.web.arguments import MAX_FORM_BYTES, MAX_UPLOAD_BYTES
from feedhost.web.monitoring import Monitoring
from feedhost.web.responses import Response

if TYPE_CHECKING:
    from feedhost.web.application import Application

IDLE_SECONDS = 75
LINGER_SECONDS = 5  # for a browser to finish sending, without which it shows no refusal


class LimitedRequest(Request):
    """Refuses a body as soon as it is known to be too large, and keeps none of the rest."""

    _bytes_left = 0

    def gotLength(self, length: int | None) -> None:
        upload = (self.getHeader(b"content-type") or b"").lower().startswith(b"multipart/")
        self._bytes_left = MAX_UPLOAD_BYTES if upload else MAX_FORM_BYTES
        if (length or 0) > self._bytes_left:
            self.content = BytesIO()
            self._refuse()
        else:
            Request.gotLength(self, length)

    def handleContentChunk(self, data: bytes) -> None:
        if len(data) <= self._bytes_left:
            self._bytes_left -= len(data)
            Request.handleContentChunk(self, data)
        elif self._bytes_left >= 0:
            self._refuse()

    def process(self) -> None:
        if self._bytes_left < 0:
            Request.loseConnection(self)
        else:
            Request.process(self)

    def _refuse(self) -> None:
        self._bytes_left = -1
        self.requestHeaders.removeHeader(b"expect")
        text = (
            f"That is too large. A file can have {MAX_UPLOAD_BYTES >> 20} MB, and a form "
            f"{MAX_FORM_BYTES >> 10} kB. Go back, and send it in parts.\n"
        )
        channel: Any = self.channel
        channel.transport.write(
            b"HTTP/1.1 413 Content Too Large\r\nContent-Type: text/plain; charset=utf-8\r\n"
            b"Connection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(text), text.encode())
        )
        channel.factory.reactor.callLater(LINGER_SECONDS, channel.transport.abortConnection)


class WebSite(Site):
    def __init__(self, core: Core) -> None:
        Site.__init__(
            self,
            Resource(),
            LimitedRequest,
            timeout=IDLE_SECONDS,
            reactor=core.reactor,
            parsePOSTFormSubmission=False,
        )
        self._core = core
        self._monitors = Monitoring(core).resources

    def log(self, request: object) -> None:
        """Addresses hold tokens, so there is no access log."""

    def getResourceFor(self, request: Any) -> Any:
        request.setHeader(b"Server", b"feedhost")
        config = self._core.config
        path = request.postpath
        prefix = [unquote_to_bytes(part) for part in path_prefix(config).split("/")[1:]]
        inner = path[len(prefix) :] if path[: len(prefix)] == prefix else path
        if len(inner) == 1 and inner[0] in self._monitors:
            return self._monitors[inner[0]]
        if not _is_our_host(request.getHeader(b"host") or b"", config, request.getHost()):
            return _plain(421, "To reach feedhost by this name, set web.url in feedhost.toml.")
        try:
            b"/".join([request.method, request.getHeader(b"host") or b"", *path]).decode()
        except UnicodeDecodeError:
            return _plain(400, "That address is not in UTF-8.")
        # A proxy may or may not have taken the prefix off, and it may be spelled like a page.
        application = self._application
        if inner is not path and application.has_page(inner):
            request.postpath = inner or [b""]
        return application.resource_for(request)

    @cached_property
    def _application(self) -> "Application":
        from feedhost.web.application import Application

        application = Application(self._core)
        gc.collect()
        gc.freeze()  # or a page would now and then wait while all that was imported is searched
        return application


def _is_our_host(header: bytes, config: Config, reached: object) -> bool:
    """A site whose name was re-pointed at loopback must not get to read what is served there."""
    try:
        name = (urlsplit(f"//{header.decode()}").hostname or "localhost").removesuffix(".")
    except ValueError:
        return False
    if name.rpartition(".")[2] == "localhost" or name == urlsplit(config.web.url or "").hostname:
        return True
    if ":" in name or name.replace(".", "").isdecimal():  # an address, which has no DNS
        return True
    place = parse_listen(config.web.listen)
    # A Unix socket has no host, and counts as loopback: the proxy in front may be only there.
    own = place.host if isinstance(place, TcpAddress) else getattr(reached, "host", "localhost")
    try:
        return not plain_address(own).is_loopback
    except ValueError:
        return own != "localhost"


def _plain(status: int, text: str) -> Response:
    return Response(f"{text}\n".encode(), "text/plain", status)
