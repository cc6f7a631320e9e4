"""Joins an XMPP session to its stream. Needs the asyncio reactor."""

import asyncio
import ssl
import time
from functools import cached_property
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element

from twisted.internet.defer import Deferred

from feedhost.chat.driver import Driver
from feedhost.chat.network import Listener
from feedhost.chat.xmpp.session import XmppSession
from feedhost.chat.xmpp.stream import CLIENT_PORT, Stream, parse_address
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem
from feedhost.reactor import Reactor

DIRECT_TLS_PORT = 5223


class XmppNetwork(Driver[XmppSession]):
    def __init__(
        self,
        reactor: Reactor,
        name: str,
        settings: ChatSettings,
        listener: Listener,
        ca_file: str | None,
    ) -> None:
        super().__init__(reactor, name, settings, listener)
        url = urlsplit(settings.url)
        self._account = f"{unquote(url.username or '')}@{url.hostname}".lower()
        # The same resource each time, so that the server drops what is left of our last session.
        self._resource = unquote(url.path.strip("/")) or settings.nick
        self._server: tuple[str, int] | None = None
        if settings.server or settings.direct_tls or url.port:
            server = urlsplit(f"//{settings.server}") if settings.server else url
            usual_port = DIRECT_TLS_PORT if settings.direct_tls else CLIENT_PORT
            self._server = (server.hostname or "", server.port or usual_port)
        self._ca_file = ca_file
        self._stream: Stream | None = None
        self._streaming: asyncio.Task[None] | None = None

    @property
    def encrypted(self) -> bool:
        return True

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if self._ca_file:
            context.load_verify_locations(self._ca_file)
        return context

    def _dial(self) -> None:
        loop = asyncio.get_event_loop()  # the asyncio reactor makes its loop the current one
        try:
            self._stream = Stream(
                parse_address(f"{self._account}/{self._resource}"),
                self._settings.password or "",
                server=self._server,
                direct_tls=self._settings.direct_tls,
                tls=self._tls,
                loop=loop,
                on_open=self._stream_opened,
                on_stanza=self._stanza_received,
            )
        except OSError:
            self._lost(Problem("chat.bad_ca_file", {"path": self._ca_file}))
        except ValueError:
            self._lost(Problem("chat.bad_own_address", {"account": self._account}))
        else:
            self._streaming = loop.create_task(self._run(self._stream))

    async def _run(self, stream: Stream) -> None:
        reason = await stream.run()
        self._stream = self._streaming = None
        self._lost(reason)

    def _stream_opened(self) -> None:
        self._opened(XmppSession(self.name, self._settings, time.monotonic, self._account))

    def _stanza_received(self, stanza: Element) -> None:
        if self._session:
            self._session.receive(stanza)
            self._pump()

    def _write(self, data: Element) -> None:
        if self._stream:
            self._stream.send_stanza(data)

    def _hang_up(self, reason: Problem) -> None:
        if self._stream:
            self._stream.end(reason)

    async def _close(self) -> None:
        if self._stream and self._streaming:
            self._stream.say_goodbye()
            await Deferred.fromFuture(self._streaming)
