"""The commands that are about a room as a whole."""

from dataclasses import replace

from feedhost.actions import rooms
from feedhost.chat.network import Rights
from feedhost.commands.everyone import in_lines
from feedhost.commands.table import Call, Declined, Mistyped, Reply, command
from feedhost.problems import FeedhostError, Problem
from feedhost.query.syntax import advice, parse_stored
from feedhost.room import CONSOLE, Room
from feedhost.store.announcing import rooms as stored

_MENTION_FLAGS = ("--me", "--mention")


@command("[--me] [QUERY]", Rights.OPERATOR)
async def watch(call: Call) -> Reply:
    """Announce what matches a query in any of this room's feeds, even those with announce off.
    With --me, mention you. Alone, list the watches. Example: watch --me openssl CVE*
    """
    store = call.core.store
    if call.text.lower() == "off":
        raise Mistyped(Problem("commands.use_unwatch"), "unwatch all")
    if call.text.lower() in ("", "list"):
        watches = await store.read(stored.watches_in, [call.room])
        listed = [
            f"{number}: {each.query}"
            + (f" (for {each.mention})" if each.mention else "")
            + (f" (needs mending: {why})" if (why := parse_stored(each.query).mistake) else "")
            for number, each in enumerate(watches, 1)
        ]
        return in_lines("Watching ", listed) or f"No watches here. Try {call.prefix}watch QUERY"
    words = call.text.split(" ")
    query = " ".join(word for word in words if word not in _MENTION_FLAGS).strip()
    mention = (call.message.mention or call.message.nick) if query != call.text else None
    await store.write(
        rooms.watch,
        call.room,
        query,
        mention,
        call.core.config.announce.max_watches,
        call.core.now(),
    )
    return (
        f"Watching for: {query}" + (f" (mentioning {mention})" if mention else "") + advice(query)
    )


@command("[NUMBER|QUERY|all]", Rights.OPERATOR)
async def unwatch(call: Call) -> Reply:
    """End a watch. Example: unwatch 1"""
    ended = await call.core.store.write(rooms.unwatch, call.room, call.text, call.core.now())
    return in_lines("No longer watching: ", ended)


@command("[FOR]", Rights.OPERATOR)
async def pause(call: Call) -> Reply:
    """Hold announcements back, for a time or until resume. Example: pause 2h"""
    if call.text.lower() == "off":
        return await resume.run(replace(call, text=""))
    now = call.core.now()
    room = await call.core.store.write(rooms.pause, call.room, call.text, now)
    return f"Announcements are {rooms.describe_hold(room, now)}. Nothing will be lost."


@command(rights=Rights.OPERATOR)
async def resume(call: Call) -> Reply:
    """End a pause, and announce what was held back. Example: resume"""
    call.words(0, 0)  # such as another room's name
    room = await call.core.store.write(rooms.resume, call.room)
    hold = rooms.describe_hold(room, call.core.now())
    return f"Resumed, but this room is {hold}." if hold else "Resumed."


@command("[FROM-UNTIL [ZONE]|off]", Rights.OPERATOR)
async def quiet(call: Call) -> Reply:
    """Hold announcements back between two times of every day.
    Example: quiet 22:00-08:00 Europe/Berlin
    """
    if call.text:
        await call.core.store.write(rooms.set_quiet_hours, call.room, call.text)
    room = await call.core.store.read(stored.get, call.room)
    if room.quiet_from is None or room.quiet_until is None:
        return "This room has no quiet hours."
    start, end = (f"{at // 60:02}:{at % 60:02}" for at in (room.quiet_from, room.quiet_until))
    return f"Quiet from {start} to {end}, {rooms.zone_name(room)} time."


@command("[ZONE]", Rights.OPERATOR)
async def timezone(call: Call) -> Reply:
    """Set the time zone of quiet hours, digests and $date. Example: timezone America/Chicago"""
    if call.text:
        await call.core.store.write(rooms.set_timezone, call.room, call.text)
    room = await call.core.store.read(stored.get, call.room)
    return f"This room's time zone is {rooms.zone_name(room)}."


@command("ROOM [KEY]", Rights.OWNER)
async def join(call: Call) -> Reply:
    """Join a room, now and after every restart. Example: join #news"""
    name, key = call.words(1, 2)
    room = _on_a_network(call, name)
    await call.core.store.write(rooms.join, room, key or None)
    return f"Joining {room}."


@command("[ROOM]", Rights.OWNER)
async def part(call: Call) -> Reply:
    """Leave a room for good. Its subscriptions stay, in case you return. Example: part #news"""
    (name,) = call.words(0, 1)
    room = _on_a_network(call, name or str(call.room))
    if room not in call.core.networks.rooms:
        raise Declined("commands.not_in_room", room=room)
    await call.core.store.write(rooms.part, room)
    return f"Leaving {room}."


def _on_a_network(call: Call, name: str) -> Room:
    config = call.core.config
    here = call.message.network
    if not config.chat:
        raise Declined("commands.no_networks")
    if Room.parse(name).network.lower() not in config.chat and here != CONSOLE:
        name = str(Room.on(here, name))
    room = rooms.checked_room(config, name)
    if room.network not in config.chat:
        raise FeedhostError("commands.room_not_configured")
    return room


COMMANDS = (watch, unwatch, pause, resume, quiet, timezone, join, part)
