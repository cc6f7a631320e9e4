"""Starts, moves and stops the daemon's web server."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from twisted.internet.address import UNIXAddress
from twisted.internet.protocol import Factory

from feedhost.actions import accounts
from feedhost.actions.core import Core
from feedhost.problems import FeedhostError
from feedhost.service.listening import Listener
from feedhost.store.readers import users

if TYPE_CHECKING:
    from feedhost.web.server import WebSite

log = logging.getLogger(__name__)


class Website(Factory):
    noisy = False

    def __init__(self, core: Core, inherited: Sequence[int]) -> None:
        self._core = core
        self._listener = Listener(core.reactor, self, core.home.path, inherited)
        self._announced = ""

    async def start(self) -> None:
        """Listen where `core.config` says, if we do not yet. Chat goes on even if we cannot."""
        core = self._core
        try:
            await self.move(core.config.web.listen)
        except FeedhostError as error:
            log.error("no web reader, for %s", error)
        if self._listener.at not in ("", self._announced):
            await self._announce()
        self._announced = self._listener.at

    async def _announce(self) -> None:
        core = self._core
        _ = self._site  # now, so that metrics count from the start
        address = self._address()
        needs_admin = not await core.store.read(users.has_admin)
        if needs_admin and (token := await core.store.write(accounts.welcome_token, core.now())):
            log.info("to make the web reader's admin, open %s/welcome/%s", address, token)
        else:
            log.info("the web reader is at %s", f"{address}/" if address else self._listener.at)

    async def move(self, listen: str) -> None:
        """Raises, with nothing changed, if that cannot be used."""
        await self._listener.move(listen)

    async def stop(self) -> None:
        await self.move("")
        if "_site" in vars(self):
            await self._site.stop()

    def buildProtocol(self, addr: Any) -> Any:
        return self._site.buildProtocol(addr)  # type: ignore[no-untyped-call]

    def _address(self) -> str:
        if address := accounts.web_address(self._core.config):
            return address
        log.warning("set web.url to the address at which browsers reach %s", self._listener.at)
        own = self._listener.ports[0].getHost()
        return "" if isinstance(own, UNIXAddress) else accounts.http_address(own.host, own.port)

    @cached_property
    def _site(self) -> "WebSite":
        from feedhost.web.server import WebSite

        return WebSite(self._core)
