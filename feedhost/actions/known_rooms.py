"""Which rooms and networks there are, so that a mistyped one can be refused."""

from collections.abc import Collection
from difflib import get_close_matches

from sqlalchemy import Connection

from feedhost.actions.rooms import checked_room
from feedhost.chat.kinds import fold_room
from feedhost.config import Config
from feedhost.delivery.memberships import wanted_rooms
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import room_rows, rooms
from feedhost.store.plugins import installs

_ALIKE = 0.75
_ALIKE_NETWORK = 0.65  # one slip in a name of three letters, such as irc


def every(conn: Connection, config: Config) -> set[Room]:
    """Those that have something stored, and those that the bot is to be in."""
    return {CONSOLE_ROOM, *room_rows.rooms_with_rows(conn), *present(conn, config)}


def present(conn: Connection, config: Config) -> set[Room]:
    """The connections know the rooms of `run --join` too."""
    connected = (name for name in rooms.connection_states(conn) if name.name)
    return {*wanted_rooms(config, rooms.stored(conn)), *connected}


def chat_networks(conn: Connection, config: Config) -> set[str]:
    return {*config.chat, *(name.network for name in rooms.connection_states(conn))}


def networks(conn: Connection, config: Config) -> set[str]:
    """With the plugins, which may be destinations, and networks that rooms are waiting for."""
    waited_for = (room.network for room in room_rows.rooms_with_rows(conn))
    return {*chat_networks(conn, config), *installs.everything(conn), *waited_for}


def typed_room(conn: Connection, config: Config, text: str) -> Room:
    """A stored room will do even if its network, configured since, can have no such name."""
    room = Room.parse(fold_room(config, text))
    return room if room in room_rows.rooms_with_rows(conn) else checked_room(config, text)


def check_known(conn: Connection, config: Config, room: Room) -> None:
    if room not in (known := every(conn, config)):
        if nearest := get_close_matches(str(room), map(str, known), 1, _ALIKE):
            raise FeedhostError("rooms.misspelt", room=room, nearest=nearest[0])
        raise FeedhostError("rooms.unknown", room=room)


def check_network(room: Room, known: Collection[str]) -> None:
    """A network that is unlike any other may be one that the config has yet to get."""
    if room == CONSOLE_ROOM or room.network in known:
        return
    if nearest := get_close_matches(room.network, known, 1, _ALIKE_NETWORK):
        raise FeedhostError("rooms.misspelt_network", network=room.network, nearest=nearest[0])
