"""Starts, moves and stops the daemon's web server."""

import logging
from functools import cached_property
from typing import TYPE_CHECKING, Any

from twisted.internet.error import CannotListenError
from twisted.internet.protocol import Factory

from feedhost.actions import accounts
from feedhost.actions.core import Core
from feedhost.config.load import split_address
from feedhost.store import users

if TYPE_CHECKING:
    from feedhost.web.server import WebSite

log = logging.getLogger(__name__)

BACKLOG = 512


class Website(Factory):
    noisy = False

    def __init__(self, core: Core) -> None:
        self._core = core
        self._port: Any = None
        self._listening_at = ""

    async def start(self) -> None:
        await self.reconfigure()

    async def reconfigure(self) -> None:
        """`core.config` has changed."""
        core, listen = self._core, self._core.config.web.listen
        if listen == self._listening_at:
            return
        await self.stop()
        if not listen:
            return
        host, port = split_address(listen)
        try:
            self._port = core.reactor.listenTCP(port, self, BACKLOG, host)
        except CannotListenError as error:
            cause = getattr(error.socketError, "strerror", None) or error.socketError
            log.error("no web reader, for %s cannot be used (%s); change web.listen", listen, cause)
            return
        self._listening_at = listen
        _ = self._site  # now, so that metrics count from the start
        address = accounts.web_address(core.config)
        needs_admin = not await core.store.read(users.has_admin)
        if needs_admin and (token := await core.store.write(accounts.welcome_token, core.now())):
            log.info("to make the web reader's admin, open %s/welcome/%s", address, token)
        else:
            log.info("the web reader is at %s/", address)

    async def stop(self) -> None:
        port, self._port, self._listening_at = self._port, None, ""
        if port:
            await port.stopListening()

    def buildProtocol(self, addr: Any) -> Any:
        return self._site.buildProtocol(addr)  # type: ignore[no-untyped-call]

    @cached_property
    def _site(self) -> "WebSite":
        from feedhost.web.server import WebSite

        return WebSite(self._core)
