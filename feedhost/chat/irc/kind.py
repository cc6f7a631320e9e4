"""IRC's names and settings."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from feedhost.chat.kind import BuiltInKind, lower_ascii
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem

if TYPE_CHECKING:
    from feedhost.chat.network import Listener, RemoteNetwork
    from feedhost.net.tls import Trust
    from feedhost.reactor import Reactor

_NICK = r"[^\s\d#&:,!@*?$-][^\s,!@*?]*"


class Irc(BuiltInKind):
    schemes = ("ircs", "irc")
    own_keys = ("account", "server_password", "certificate")
    room_pattern = r"[#&+!][^\s,]*"
    room_example = "#news"
    owner_pattern = r"(account|mask):\S+"
    owner_example = "account:alice or mask:*!*@host"

    def fold(self, name: str) -> str:
        return lower_ascii(name)  # to IRC servers, #Ä and #ä are two channels

    def own_mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]:
        url = urlsplit(settings.url)
        if url.username:
            yield "url", Problem("chat.credentials_in_url")
        if url.path.strip("/") or url.fragment:
            yield "url", Problem("chat.channel_in_url")
        if not re.fullmatch(_NICK, settings.nick):
            yield "nick", Problem("chat.no_nick", {"nick": settings.nick})

    def open(
        self,
        reactor: "Reactor",
        name: str,
        settings: ChatSettings,
        listener: "Listener",
        trust: "Trust",
    ) -> "RemoteNetwork":
        from feedhost.chat.irc.network import IrcNetwork

        return IrcNetwork(reactor, name, settings, listener, trust)
