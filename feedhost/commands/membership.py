"""The owners' commands that say which rooms the bot is in."""

from feedhost.actions import known_rooms, rooms
from feedhost.chat.network import Rights
from feedhost.commands.table import Call, Declined, Reply, command
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE, Room


@command("ROOM [KEY]", Rights.OWNER)
async def join(call: Call) -> Reply:
    """Join a room, now and after every restart. Example: join #news"""
    name, key = call.words(1, 2)
    room = await _on_a_network(call, name)
    await call.core.store.write(rooms.join, room, key or None)
    return f"Joining {room}."


@command("[ROOM]", Rights.OWNER)
async def part(call: Call) -> Reply:
    """Leave a room for good. Its subscriptions stay, in case you return. Example: part #news"""
    (name,) = call.words(0, 1)
    room = await _on_a_network(call, name or str(call.room))
    if room not in await call.core.store.read(known_rooms.present, call.core.config):
        raise Declined("commands.not_in_room", room=room)
    await call.core.store.write(rooms.part, room)
    return f"Leaving {room}."


async def _on_a_network(call: Call, name: str) -> Room:
    config, here = call.core.config, call.message.network
    if not (networks := await call.core.store.read(known_rooms.chat_networks, config)):
        raise Declined("commands.no_networks")
    if Room.parse(name).network.lower() not in networks and here != CONSOLE:
        name = str(Room.on(here, name))
    room = rooms.checked_room(config, name)
    if room.network not in networks:
        raise FeedhostError("commands.room_not_configured")
    return room


COMMANDS = (join, part)
