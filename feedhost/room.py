"""Whoever holds subscriptions or is spoken to, and how that is spelled when stored or typed.

console        the operator's own list, and their terminal
NETWORK/NAME   a chat room, a person in chat, or a plugin's destination
~NAME          a web user
+NAME          a mix
"""

from enum import StrEnum
from functools import lru_cache

from msgspec import Struct

CONSOLE = "console"  # the name of the terminal's network, and of its one room
USER_PREFIX, MIX_PREFIX = "~", "+"
MIX_SCHEME = "mix:"  # before its name, the address by which a room follows a mix


class RoomKind(StrEnum):
    CONSOLE = "console"
    NETWORK = "network"  # the config and the installed plugins say what sort of network it is
    USER = "user"
    MIX = "mix"


class Room(Struct, frozen=True, order=True, gc=False, cache_hash=True):
    """Make one with `parse` or the other static methods. Rooms sort by their spelling."""

    spelling: str
    kind: RoomKind
    network: str  # empty for a web user or a mix
    name: str  # empty for the console, and for a network as a whole

    @staticmethod
    @lru_cache(maxsize=4096)  # every row that is read passes here
    def parse(spelling: str) -> "Room":
        """What a person typed goes through `actions.rooms.checked_room` instead."""
        if spelling.startswith(USER_PREFIX):
            return Room(spelling, RoomKind.USER, "", spelling[1:])
        if spelling.startswith(MIX_PREFIX):
            return Room(spelling, RoomKind.MIX, "", spelling[1:])
        network, _, name = spelling.partition("/")
        kind = RoomKind.CONSOLE if spelling == CONSOLE else RoomKind.NETWORK
        return Room(spelling, kind, network, name)

    @staticmethod
    def on(network: str, name: str) -> "Room":
        return Room.parse(f"{network}/{name}")

    @staticmethod
    def whole_network(network: str) -> "Room":
        """Stands for the connection itself, where its state is kept beside its rooms'."""
        return Room.parse(network)

    @staticmethod
    def of_user(name: str) -> "Room":
        return Room.parse(USER_PREFIX + name)

    @staticmethod
    def of_mix(name: str) -> "Room":
        return Room.parse(MIX_PREFIX + name)

    @property
    def is_spoken_to(self) -> bool:
        """Whether items are announced there, which they are not to web users and mixes."""
        return bool(self.network)

    def __str__(self) -> str:
        return self.spelling


CONSOLE_ROOM = Room.parse(CONSOLE)
