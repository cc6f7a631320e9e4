"""The commands that are about a room as a whole."""

from dataclasses import replace

from msgspec.structs import replace as replace_fields
from sqlalchemy import Connection

from feedhost.actions import rooms, trials
from feedhost.actions.naming import one_named
from feedhost.chat.network import Rights
from feedhost.commands.everyone import in_lines
from feedhost.commands.table import Call, Mistyped, Reply, command
from feedhost.delivery import timing
from feedhost.problems import Problem
from feedhost.query.syntax import advice, parse_stored
from feedhost.store.announcing import rooms as stored
from feedhost.store.announcing import subscriptions

_MENTION_FLAGS = ("--me", "--mention")
_URGENT = "--urgent"
_MOST_NAMED = 5


@command("[--me] [--urgent] [QUERY]", Rights.OPERATOR)
async def watch(call: Call) -> Reply:
    """Announce what matches a query in any of this room's feeds, even those with announce off.
    With --me, mention you. With --urgent, speak in quiet hours too. Alone, list the watches.
    Example: watch --me openssl CVE*
    """
    store = call.core.store
    if call.text.lower() == "off":
        raise Mistyped(Problem("commands.use_unwatch"), "unwatch all")
    if call.text.lower() in ("", "list"):
        watches = await store.read(stored.watches_in, [call.room])
        listed = [
            f"{number}: {each.query}"
            + (f" (for {each.mention})" if each.mention else "")
            + " (urgent)" * each.urgent
            + (f" (needs mending: {why})" if (why := parse_stored(each.query).mistake) else "")
            for number, each in enumerate(watches, 1)
        ]
        return in_lines("Watching ", listed) or f"No watches here. Try {call.prefix}watch QUERY"
    words = call.text.split(" ")
    query = " ".join(word for word in words if word not in (*_MENTION_FLAGS, _URGENT)).strip()
    mention = (call.message.mention or call.message.nick) if {*words} & {*_MENTION_FLAGS} else None
    await store.write(
        rooms.watch,
        call.room,
        query,
        mention,
        call.core.config.announce.max_watches,
        call.core.now(),
        _URGENT in words,
    )
    remarks = [
        *([f"mentioning {mention}"] if mention else []),
        *(["in quiet hours too"] if _URGENT in words else []),
        await store.search([f"filter {call.room}"], trials.try_watch, call.room, query),
    ]
    return f"Watching for: {query} ({'; '.join(remarks)}){advice(query)}"


@command("[NUMBER|QUERY|all]", Rights.OPERATOR)
async def unwatch(call: Call) -> Reply:
    """End a watch. Example: unwatch 1"""
    ended = await call.core.store.write(rooms.unwatch, call.room, call.text, call.core.now())
    return in_lines("No longer watching: ", ended)


@command("[NAME] [FOR]", Rights.OPERATOR)
async def pause(call: Call) -> Reply:
    """Hold back the room's announcements, or one feed's, for a time or until resume.
    Example: pause 2h
    """
    *name, last = call.text.split() or [""]
    if last.lower() == "off":
        return await resume.run(replace(call, text=" ".join(name)))
    now = call.core.now()

    def write(conn: Connection) -> str:
        feed, length = rooms.pause_target(conn, call.room, call.text)
        if feed is None:
            room = rooms.pause(conn, call.room, length, now)
            return f"Announcements are {rooms.describe_hold(room, now)}"
        feed = rooms.pause_feed(conn, feed, length, now)
        return f"{feed.name} is {rooms.describe_feed_pause(feed, now)}"

    return f"{await call.core.store.write(write)}. Nothing will be lost."


@command("[NAME]", Rights.OPERATOR)
async def resume(call: Call) -> Reply:
    """End the room's pause, or one feed's, and announce what was held back. Example: resume"""
    (name,) = call.words(0, 1)
    now = call.core.now()

    def write(conn: Connection) -> str:
        if name:
            feed = rooms.resume_feed(conn, one_named(conn, call.room, name), now)
            done, room, paused = f"Resumed {feed.name}", stored.get(conn, call.room), []
        else:
            done, room = "Resumed", rooms.resume(conn, call.room)
            paused = [s.name for s in subscriptions.in_room(conn, call.room) if s.is_paused(now)]
        hold = rooms.describe_hold(room, now)
        still = f" Still paused until {call.prefix}resume NAME: {_few(paused)}." if paused else ""
        return (f"{done}, but this room is {hold}." if hold else f"{done}.") + still

    return await call.core.store.write(write)


@command("[FROM-UNTIL [ZONE]|off]", Rights.OPERATOR)
async def quiet(call: Call) -> Reply:
    """Hold announcements back between two times of every day.
    Example: quiet 22:00-08:00 Europe/Berlin
    """
    if call.text:
        await call.core.store.write(rooms.set_quiet_hours, call.room, call.text, call.core.now())
    room = await call.core.store.read(stored.get, call.room)
    if room.quiet_from is None or room.quiet_until is None:
        return "This room has no quiet hours."
    start, end = (f"{at // 60:02}:{at % 60:02}" for at in (room.quiet_from, room.quiet_until))
    return f"Quiet from {start} to {end}, {rooms.zone_name(room)} time."


@command("[daily TIME|weekly DAY TIME|off]", Rights.OPERATOR)
async def digest(call: Call) -> Reply:
    """Gather this room's news in one digest, at a time in its time zone. A feed with a digest
    setting of its own keeps to that. Example: digest weekly mon 09:00
    """
    store, now = call.core.store, call.core.now()
    if call.text:
        await store.write(rooms.set_digest, call.room, call.text, now)
    room = await store.read(stored.get, call.room)
    followed = await store.read(subscriptions.in_room, call.room)
    if room.digest_minute is None:
        own = [f"{each.name} ({each.digest})" for each in followed if each.own_digest]
        return "This room has no digest." + (f" These have their own: {_few(own)}." if own else "")
    due = timing.digest_due(room, None, None, now)
    answer = f"This room's digest is {rooms.digest_text(room)}, {rooms.zone_name(room)} time."
    if late := timing.held_until(replace_fields(room, paused_until=None), due):
        answer += f" That is in the quiet hours, so it comes at {rooms.clock(room, late, late)}."
    if own := [f"{each.name} ({each.digest})" for each in followed if each.digest]:
        answer += f" Not in it until {call.prefix}set NAME digest default: {_few(own)}."
    return answer


def _few(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")


@command("[ZONE]", Rights.OPERATOR)
async def timezone(call: Call) -> Reply:
    """Set the time zone of quiet hours, digests and $date. Example: timezone America/Chicago"""
    if call.text:
        await call.core.store.write(rooms.set_timezone, call.room, call.text, call.core.now())
    room = await call.core.store.read(stored.get, call.room)
    return f"This room's time zone is {rooms.zone_name(room)}."


COMMANDS = (watch, unwatch, pause, resume, quiet, digest, timezone)
