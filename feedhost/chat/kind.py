"""What feedhost must know about a kind of network before it connects to one.

Every command that reads the config imports each kind, so `open` imports the protocol's code.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING

from feedhost.config.settings import ChatSettings
from feedhost.model import FeedhostError

if TYPE_CHECKING:
    from feedhost.chat.network import Listener, Network
    from feedhost.net.tls import Trust
    from feedhost.reactor import Reactor


def lower_ascii(name: str) -> str:
    return name.encode().lower().decode()


class NetworkKind(ABC):
    schemes: tuple[str, ...]  # of `url` under [chat.NAME]
    room_pattern: str
    room_example: str
    owner_pattern: str
    owner_example: str

    @abstractmethod
    def fold(self, name: str) -> str:
        """The spelling of a room's name, or of an identity, that is stored and compared."""

    @abstractmethod
    def mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, str]]:
        """Each key that this kind cannot use as it stands, and why. Secrets have been read."""

    @abstractmethod
    def open(
        self,
        reactor: "Reactor",
        name: str,
        settings: ChatSettings,
        listener: "Listener",
        ca_file: str | None,
        trust: "Trust",
    ) -> "Network":
        """A network that is ready to `start`."""

    def is_room(self, name: str) -> bool:
        return bool(re.fullmatch(self.room_pattern, name)) and name.isprintable()

    def check_room(self, name: str) -> None:
        if not self.is_room(name):
            raise FeedhostError(f"'{name}' is not a room's name, such as {self.room_example}")

    def check_owner(self, owner: str) -> None:
        if not re.fullmatch(self.owner_pattern, owner):
            raise FeedhostError(f"'{owner}' is no identity; write it as {self.owner_example}")
