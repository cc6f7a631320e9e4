"""Chooses the kind of network by its URL, and imports only that kind."""

from typing import TYPE_CHECKING, Any

from feedhost.chat.network import Listener, Network
from feedhost.config.settings import ChatSettings
from feedhost.model import FeedhostError

if TYPE_CHECKING:
    from feedhost.net.tls import Trust


def open_network(
    reactor: Any,
    name: str,
    settings: ChatSettings,
    listener: Listener,
    ca_file: str | None,
    trust: "Trust",
) -> Network:
    """A network that is ready to `start`."""
    match settings.url.partition(":")[0].lower():
        case "irc" | "ircs":
            from feedhost.chat.irc.network import IrcNetwork

            return IrcNetwork(reactor, name, settings, listener, trust)
        case "xmpp":
            from feedhost.chat.xmpp import XmppNetwork

            return XmppNetwork(reactor, name, settings, listener, ca_file)
    raise FeedhostError(f"chat.{name}.url must start with ircs://, irc:// or xmpp://")
