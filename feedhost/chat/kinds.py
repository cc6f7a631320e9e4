"""The kinds of network, by the scheme of their URL."""

from collections.abc import Iterator

from feedhost.chat.irc.kind import Irc
from feedhost.chat.kind import BuiltInKind, NetworkKind, lower_ascii
from feedhost.chat.xmpp.kind import Xmpp
from feedhost.config.settings import ChatSettings, Config
from feedhost.problems import Problem

KINDS: dict[str, BuiltInKind] = {
    scheme: kind for kind in (Irc(), Xmpp()) for scheme in kind.schemes
}


class OtherKind(NetworkKind):
    """A plugin's network, as far as can be known without the plugin."""

    own_keys: tuple[str, ...] = ("account", "server", "token", "token_file")
    room_pattern = owner_pattern = r"\S+"
    room_example = "#news:example.org"
    owner_example = "@alice:example.org"

    def fold(self, name: str) -> str:
        return name

    def own_mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]:
        return iter(())


def scheme_of(settings: ChatSettings) -> str:
    return settings.url.partition(":")[0].strip().lower()


def kind_of(settings: ChatSettings) -> NetworkKind:
    return KINDS.get(scheme_of(settings)) or OtherKind()


def fold_room(config: Config, room: str) -> str:
    """The stored spelling of `NETWORK/NAME`, or of a name alone.

    Where the config does not say what kind of network it is on, the name's shape does.
    """
    network, slash, name = room.partition("/")
    if not slash:
        network, name = "", room
    if settings := config.chat.get(network := lower_ascii(network)):
        fold = kind_of(settings).fold
    elif ":" in name:  # as on Matrix, and on neither IRC nor XMPP
        fold = OtherKind().fold
    else:
        fold = next((kind.fold for kind in KINDS.values() if kind.is_room(name)), lower_ascii)
    return network + slash + fold(name)
