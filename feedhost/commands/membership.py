"""The owners' commands that say which rooms the bot is in."""

import re

from feedhost.actions import known_rooms, moving_rooms, rooms
from feedhost.chat.network import Rights
from feedhost.commands.table import Call, Declined, Reply, command
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE, Room


@command("ROOM [KEY]", Rights.OWNER)
async def join(call: Call) -> Reply:
    """Join a room, now and after every restart. Example: join #news"""
    name, key = call.words(1, 2)
    room = await _on_a_network(call, name)
    call.core.networks.kinds.check_room(call.core.config, room)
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


@command("move|copy FROM TO | remove ROOM", Rights.OWNER)
async def room_(call: Call) -> Reply:
    """Give all that a room has to another, on any network, or remove a room with all that it has.
    Example: room move #news work/news@rooms.example.org
    """
    core, (verb, *names) = call.core, call.text.split() or [""]
    carry = {"move": moving_rooms.move, "copy": moving_rooms.copy}.get(verb := verb.lower())
    if len(names) != (2 if carry else 1) or not (carry or verb == "remove"):
        raise FeedhostError("rooms.bad_verb")
    source, *others = (_anywhere(call, name) for name in names)
    if not carry:
        return await core.store.write(moving_rooms.remove, core.config, source, core.now())
    core.networks.kinds.check_room(core.config, others[0])
    if others[0].network in core.plugins.hooks.destinations:
        await core.plugins.hooks.check_destination(str(others[0]))
    return await core.store.write(carry, core.config, source, others[0], core.now())


def _anywhere(call: Call, name: str) -> Room:
    """A name without a network is on this one."""
    is_whole = name.lower() == CONSOLE or re.match(r"[\w.-]+/", name)
    if not is_whole and call.message.network != CONSOLE:
        name = str(Room.on(call.message.network, name))
    return rooms.checked_room(call.core.config, name)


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


COMMANDS = (join, part, room_)
