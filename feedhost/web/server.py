"""The HTTP server: limits on a request's size, the host and path that it may name, and who answers.

The pages, and with them Klein and Jinja2, are imported when the first is asked for, and so is
each API.
"""

import gc
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote_to_bytes, urlsplit

from twisted.web.http import HTTPChannel
from twisted.web.resource import Resource
from twisted.web.server import Request, Site

from feedhost.actions.core import Core
from feedhost.actions.view_making import ViewMaker
from feedhost.config import Config
from feedhost.config.listen import TcpAddress, parse_listen
from feedhost.language import _, speaking
from feedhost.polling.websub import CALLBACK_PATH
from feedhost.web.addresses import path_prefix, plain_address
from feedhost.web.arguments import MAX_FORM_BYTES, MAX_UPLOAD_BYTES
from feedhost.web.endpoint import Answering, Endpoint, LazyEndpoint, plain
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.monitoring import Monitoring
from feedhost.web.new_tokens import NewTokens
from feedhost.web.page_queue import PageQueue
from feedhost.web.plugin_routes import PluginRoutes
from feedhost.web.websub import WebSubCallback

if TYPE_CHECKING:
    from feedhost.web.application import Application

IDLE_SECONDS = 75
LINGER_SECONDS = 5  # for a browser to finish sending, without which it shows no refusal


class LimitedRequest(Request):
    """Refuses a body as soon as it is known to be too large, and keeps none of the rest."""

    target = b""  # the path and query, which Twisted tells only after the body
    _bytes_left = 0
    _endpoints_limit: int | None = None

    def gotLength(self, length: int | None) -> None:
        upload = (self.getHeader(b"content-type") or b"").lower().startswith(b"multipart/")
        self._bytes_left = MAX_UPLOAD_BYTES if upload else MAX_FORM_BYTES
        channel: Any = self.channel
        if length != 0 and (most := channel.site.max_body(self.target)) is not None:
            self._bytes_left = self._endpoints_limit = most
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

    def connectionLost(self, reason: Any) -> None:
        """Twisted would close the body, which whoever answers may have yet to read."""
        body, self.content = self.content, None
        Request.connectionLost(self, reason)
        self.content = body

    def _refuse(self) -> None:
        self._bytes_left = -1
        self.requestHeaders.removeHeader(b"expect")
        text = f"{self._why_too_large()}\n".encode()
        channel: Any = self.channel
        channel.transport.write(
            b"HTTP/1.1 413 Content Too Large\r\nContent-Type: text/plain; charset=utf-8\r\n"
            b"Connection: close\r\nContent-Length: %d\r\n\r\n%b" % (len(text), text)
        )
        channel.factory.reactor.callLater(LINGER_SECONDS, channel.transport.abortConnection)

    def _why_too_large(self) -> str:
        if self._endpoints_limit is not None:
            return f"This takes at most {self._endpoints_limit} bytes."
        from feedhost.web.browser_language import browser_language

        with speaking(browser_language(self)):
            return _(
                "That is too large. A file can have {megabytes} MB, and a form {kilobytes} kB. "
                "Go back, and send it in parts."
            ).format(megabytes=MAX_UPLOAD_BYTES >> 20, kilobytes=MAX_FORM_BYTES >> 10)


class _Channel(HTTPChannel):
    def lineReceived(self, line: bytes) -> None:
        before = self.requests[-1:]
        HTTPChannel.lineReceived(self, line)
        if self.requests and self.requests[-1:] != before:  # that was a request's first line
            self.requests[-1].target = line.partition(b" ")[2].rpartition(b" ")[0]


class WebSite(Site):
    protocol = _Channel  # type: ignore[assignment]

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
        self._monitors = Monitoring(core).endpoints
        self._media = MediaProxy(core)
        self._api_queue = PageQueue(core.reactor)
        self._new_tokens = NewTokens(core, self._media, self._api_queue)
        self._view_maker = ViewMaker(core)
        self._view_maker.start()
        self._endpoints: dict[bytes, Endpoint] = {
            b"media": self._media,
            b"plugin": PluginRoutes(core),
            CALLBACK_PATH.encode(): WebSubCallback(core),
            b"v1": LazyEndpoint("v1", lambda: self._miniflux_api),
            **{
                first.encode(): LazyEndpoint(first, lambda: self._google_reader_api)
                for first in ("accounts", "reader", "api", "atom")
            },
        }

    async def stop(self) -> None:
        """End the work that pages began."""
        await self._media.icons.stop()
        await self._view_maker.stop()
        await self._new_tokens.stop()

    def log(self, request: object) -> None:
        """Addresses hold tokens, so there is no access log."""

    def max_body(self, target: bytes) -> int | None:
        """None for the pages."""
        path = [unquote_to_bytes(p) for p in target.partition(b"?")[0].split(b"/")[1:]]
        endpoint, rest = self._endpoint_for(self._within(path))
        return endpoint.max_body(rest) if endpoint else None

    def getResourceFor(self, request: Any) -> Any:
        request.setHeader(b"Server", b"feedhost")
        config = self._core.config
        path = request.postpath
        inner = self._within(path)
        if len(inner) == 1 and inner[0] in self._monitors:
            return Answering(self._monitors[inner[0]], [])
        if not _is_our_host(request.getHeader(b"host") or b"", config, request.getHost()):
            return plain(421, "To reach feedhost by this name, set web.url in feedhost.toml.")
        try:
            b"/".join([request.method, request.getHeader(b"host") or b"", *path]).decode()
        except UnicodeDecodeError:
            return plain(400, "That address is not in UTF-8.")
        endpoint, rest = self._endpoint_for(inner)
        if endpoint:
            return Answering(endpoint, rest)
        # A proxy may or may not have taken the prefix off, and it may be spelled like a page.
        application = self._application
        if inner != path and application.has_page(inner):
            request.postpath = inner or [b""]
        return application.resource_for(request)

    def _endpoint_for(self, inner: list[bytes]) -> tuple[Endpoint | None, list[str]]:
        # An app doubles the slash if its address was typed with one at the end.
        first, *rest = (inner[1:] if inner[:1] == [b""] else inner) or [b""]
        return self._endpoints.get(first), [part.decode(errors="replace") for part in rest]

    def _within(self, path: list[bytes]) -> list[bytes]:
        prefix = [unquote_to_bytes(part) for part in path_prefix(self._core.config).split("/")[1:]]
        return path[len(prefix) :] if path[: len(prefix)] == prefix else path

    @cached_property
    def _google_reader_api(self) -> Endpoint:
        from feedhost.web.api.google.endpoint import GoogleReaderApi

        return GoogleReaderApi(self._core, self._media, self._api_queue, self._new_tokens)

    @cached_property
    def _application(self) -> "Application":
        from feedhost.web.application import Application

        application = Application(self._core, self._media, self._view_maker)
        gc.collect()
        gc.freeze()  # or a page would now and then wait while all that was imported is searched
        return application

    @cached_property
    def _miniflux_api(self) -> Endpoint:
        from feedhost.web.api.miniflux.endpoint import MinifluxApi

        return MinifluxApi(self._core, self._media, self._api_queue, self._new_tokens)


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
