"""What feedhost must know about a kind of network before it connects to one.

Every command that reads the config imports each kind, so `open` imports the protocol's code.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from feedhost.config.settings import ChatSettings
from feedhost.problems import FeedhostError, Problem

if TYPE_CHECKING:
    from feedhost.chat.network import Listener, RemoteNetwork
    from feedhost.net.tls import Trust
    from feedhost.reactor import Reactor

_COMMON_KEYS = ("url", "nick", "prefix", "rooms", "owners", "rate", "password", "password_file")


def lower_ascii(name: str) -> str:
    return name.encode().lower().decode()


class NetworkKind(ABC):
    own_keys: tuple[str, ...]  # those that it uses besides the common ones
    room_pattern: str
    room_example: str
    owner_pattern: str
    owner_example: str

    @abstractmethod
    def fold(self, name: str) -> str:
        """The spelling of a room's name, or of an identity, that is stored and compared."""

    @abstractmethod
    def own_mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]:
        """Those that the attributes above do not cover."""

    def fits(self, pattern: str, name: str) -> bool:
        return bool(re.fullmatch(pattern, name))

    def is_room(self, name: str) -> bool:
        return self.fits(self.room_pattern, name) and name.isprintable()

    def check_room(self, name: str) -> None:
        if not self.is_room(name):
            raise FeedhostError(self._no_room(name))

    def mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]:
        """Each key that this kind cannot use as it stands, and why. Secrets have been read."""
        yield from self.own_mistakes(settings)
        for key in settings.__struct_fields__:
            if getattr(settings, key) and key not in _COMMON_KEYS + self.own_keys:
                yield key, Problem("chat.unused_key")
        for room in settings.rooms:
            if not self.is_room(name := room.partition(" ")[0]):
                yield "rooms", self._no_room(name)
        for owner in settings.owners:
            if not self.fits(self.owner_pattern, owner):
                example = self.owner_example
                yield "owners", Problem("chat.no_identity", {"owner": owner, "example": example})

    def _no_room(self, name: str) -> Problem:
        return Problem("chat.no_room_name", {"name": name, "example": self.room_example})


class BuiltInKind(NetworkKind):
    schemes: tuple[str, ...]  # of `url` under [chat.NAME]

    @abstractmethod
    def open(
        self,
        reactor: "Reactor",
        name: str,
        settings: ChatSettings,
        listener: "Listener",
        trust: "Trust",
    ) -> "RemoteNetwork":
        """A network that is ready to `start`."""
