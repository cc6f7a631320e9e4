"""The owners' commands that say which rooms the bot is in."""

import re

from feedhost.actions import known_rooms, moving_rooms, rooms
from feedhost.chat.network import Rights
from feedhost.commands.table import Call, Declined, Reply, command
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE, Room


@command("ROOM [KEY]", Rights.OWNER)
async def join(call: Call) -> Reply:
    """Join a room, now and after every restart. Example: join #news"""
    name, key = call.words(1, 2)
    room = await _on_a_network(call, name)
    call.core.networks.kinds.check_room(call.core.config, room)
    await call.core.store.write(rooms.join, room, key or None)
    return _("Joining {room}.").format(room=room)


@command("[ROOM]", Rights.OWNER)
async def part(call: Call) -> Reply:
    """Leave a room for good. Its subscriptions stay, in case you return. Example: part #news"""
    (name,) = call.words(0, 1)
    room = await _on_a_network(call, name or str(call.room))
    if room not in await call.core.store.read(known_rooms.present, call.core.config):
        raise Declined("commands.not_in_room", room=room)
    await call.core.store.write(rooms.part, room)
    return _("Leaving {room}.").format(room=room)


@command("move|copy FROM TO | remove ROOM", Rights.OWNER)
async def room_(call: Call) -> Reply:
    """Give all that a room has to another, on any network, or remove a room with all that it has.
    Example: room move #news work/news@rooms.example.org
    """
    core, (verb, *names) = call.core, call.text.split() or [""]
    carry = {"move": moving_rooms.move, "copy": moving_rooms.copy}.get(verb := verb.lower())
    if len(names) != (2 if carry else 1) or not (carry or verb == "remove"):
        raise FeedhostError("rooms.bad_verb")
    source = await core.store.read(known_rooms.typed_room, core.config, _in_full(call, names[0]))
    if not carry:
        return await core.store.write(moving_rooms.remove, core.config, source, core.now())
    target = rooms.checked_room(core.config, _in_full(call, names[1]))
    core.networks.kinds.check_room(core.config, target)
    if target.network in core.plugins.hooks.destinations:
        await core.plugins.hooks.check_destination(str(target))
    return await core.store.write(carry, core.config, source, target, core.now())


def _in_full(call: Call, name: str) -> str:
    """A name without a network is on this one."""
    here = call.message.network
    is_full = CONSOLE in (name.lower(), here) or re.match(r"[\w.-]+/", name)
    return name if is_full else str(Room.on(here, name))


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
