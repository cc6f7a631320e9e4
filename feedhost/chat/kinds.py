"""The kinds of network, by the scheme of their URL."""

from feedhost.chat.irc.kind import Irc
from feedhost.chat.kind import NetworkKind, lower_ascii
from feedhost.chat.xmpp.kind import Xmpp
from feedhost.config.settings import ChatSettings, Config

KINDS: dict[str, NetworkKind] = {
    scheme: kind for kind in (Irc(), Xmpp()) for scheme in kind.schemes
}


def kind_of(settings: ChatSettings) -> NetworkKind:
    return KINDS[settings.url.partition(":")[0].strip().lower()]


def fold_room(config: Config, room: str) -> str:
    """The stored spelling of `NETWORK/NAME`, or of a name alone.

    Where the config does not say what kind of network it is on, the name's shape does.
    """
    network, slash, name = room.partition("/")
    if not slash:
        network, name = "", room
    if settings := config.chat.get(network := lower_ascii(network)):
        fold = kind_of(settings).fold
    else:
        fold = next((kind.fold for kind in KINDS.values() if kind.is_room(name)), lower_ascii)
    return network + slash + fold(name)
