"""XMPP's names and settings."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from feedhost.chat.kind import BuiltInKind, lower_ascii
from feedhost.config.listen import split_address
from feedhost.config.settings import ChatSettings
from feedhost.problems import FeedhostError, Problem

if TYPE_CHECKING:
    from feedhost.chat.network import Listener, RemoteNetwork
    from feedhost.net.tls import Trust
    from feedhost.reactor import Reactor


class Xmpp(BuiltInKind):
    schemes = ("xmpp",)
    own_keys = ("server", "direct_tls", "trusted_services")
    room_pattern = owner_pattern = r"[^\s@/]+@[^\s@/]+"
    room_example = "news@rooms.example.org"
    owner_example = "alice@example.org"

    def fold(self, name: str) -> str:
        # An IRC channel behind a gateway, such as #news%irc.example.org@gateway, keeps IRC's rule.
        return lower_ascii(name) if "#" in name else name.lower()

    def own_mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]:
        if not urlsplit(settings.url).username:
            yield "url", Problem("chat.no_own_address")
        if settings.server and not re.fullmatch(r"[\w.-]+|\[[\w:]+\]", settings.server):
            try:
                split_address(settings.server)
            except FeedhostError as error:
                yield "server", error.problem
        if not settings.password:
            yield "password", Problem("chat.no_password")
        for name in settings.trusted_services:
            if not re.fullmatch(r"[\w-]+(\.[\w-]+)*", name):
                yield "trusted_services", Problem("chat.no_service_name", {"name": name})

    def open(
        self,
        reactor: "Reactor",
        name: str,
        settings: ChatSettings,
        listener: "Listener",
        trust: "Trust",
    ) -> "RemoteNetwork":
        from feedhost.chat.xmpp.network import XmppNetwork

        return XmppNetwork(reactor, name, settings, listener, trust.ca_file)
