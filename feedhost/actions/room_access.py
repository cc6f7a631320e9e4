"""Who may open a room's page: admins, and the room's operators after `login` in chat."""

from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.errors import Forbidden
from feedhost.chat.network import Message, Rights
from feedhost.config.duration import HOUR
from feedhost.room import Room
from feedhost.store.readers import room_operators
from feedhost.store.readers.room_operators import RoomOperator
from feedhost.store.readers.users import User

WATCHED_SECONDS = 12 * HOUR  # unless the rank is lost sooner
UNWATCHED_SECONDS = HOUR  # where we would not see it lost


async def note_login(core: Core, identity: str, message: Message) -> None:
    """The message settles their right to the room that it was said in, or in private to all."""
    now, network = core.now(), message.network
    here = Room.on(network, message.room) if message.room else None
    ranked_here = message.room and message.rights >= Rights.OPERATOR
    names = [message.room] if message.room and ranked_here else message.operates
    watched = _operated_by(core, network, message.address, message.origin) if names else ()
    granted = [
        RoomOperator(identity, room, message.address, message.origin, now + WATCHED_SECONDS)
        if room.name in watched
        else RoomOperator(identity, room, None, None, now + UNWATCHED_SECONDS)
        for room in (Room.on(network, name) for name in names)
    ]

    def write(conn: Connection) -> None:
        room_operators.remove(conn, identity, here)
        room_operators.add(conn, granted, now)

    await core.store.write(write)


async def drop_lost_ranks(core: Core) -> bool:
    """On the networks that this daemon speaks on. Returns whether any rank is left to watch."""
    current = await core.store.read(room_operators.current, core.now())
    watched = [
        each for each in current if each.address and core.networks.is_ours(each.room.network)
    ]
    for each in watched:
        network, name = each.room.network, each.room.name
        if name not in _operated_by(core, network, each.address or "", each.origin or ""):
            await core.store.write(room_operators.remove, each.identity, each.room)
    return bool(watched)


def _operated_by(core: Core, network: str, address: str, origin: str) -> tuple[str, ...]:
    connection = core.networks.open.get(network)
    return connection.operated_by(address, origin) if connection else ()


def rooms_for(conn: Connection, user: User, now: float) -> list[Room] | None:
    """None for an admin, who has all."""
    return None if user.admin else room_operators.rooms_of_user(conn, user.id, now)


def check(conn: Connection, user: User, room: Room, now: float) -> None:
    """The same refusal whether or not there is such a room."""
    allowed = rooms_for(conn, user, now)
    if allowed is not None and room not in allowed:
        raise Forbidden("admin.operators_only")
