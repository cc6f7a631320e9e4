"""The commands that are about a room as a whole."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec.structs import replace as replace_fields
from sqlalchemy import Connection

from feedhost.actions import rooms, trials
from feedhost.actions.naming import one_named
from feedhost.chat.network import Rights
from feedhost.commands.everyone import in_lines
from feedhost.commands.table import Call, Declined, Mistyped, Reply, command
from feedhost.delivery import timing
from feedhost.language import ENGLISH, _, available, speaking
from feedhost.problems import Problem
from feedhost.query.syntax import advice, parse_stored
from feedhost.room import Room
from feedhost.store.announcing import languages, subscriptions
from feedhost.store.announcing import rooms as stored
from feedhost.wording import and_more, joined, language_name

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
            f"{number}: {each.query}" + "".join(f" ({remark})" for remark in _remarks(each))
            for number, each in enumerate(watches, 1)
        ]
        none = _("No watches here. Try {prefix}watch QUERY").format(prefix=call.prefix)
        # Translators: a list of the room's watches follows, as in "1: rust, 2: kernel".
        return in_lines(_("Watching"), listed) or none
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
        *([_("mentioning {nick}").format(nick=mention)] if mention else []),
        *([_("in quiet hours too")] if _URGENT in words else []),
        await store.search([f"filter {call.room}"], trials.try_watch, call.room, query),
    ]
    watching = _("Watching for: {query}").format(query=query)
    return f"{watching} ({joined(remarks, '; ')}){advice(query)}"


def _remarks(watch: stored.Watch) -> Iterator[str]:
    if watch.mention:
        yield _("for {nick}").format(nick=watch.mention)
    if watch.urgent:
        yield _("urgent")
    if mistake := parse_stored(watch.query).mistake:
        yield _("needs mending: {problem}").format(problem=mistake.shown())


@command("[NUMBER|QUERY|all]", Rights.OPERATOR)
async def unwatch(call: Call) -> Reply:
    """End a watch. Example: unwatch 1"""
    ended = await call.core.store.write(rooms.unwatch, call.room, call.text, call.core.now())
    return in_lines(_("No longer watching:"), ended)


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
            # Translators: {state} is a label such as "paused for 2h" or "quiet until 08:00".
            held = _("Announcements are {state}. Nothing will be lost.")
            return held.format(state=rooms.describe_hold(room, now))
        feed = rooms.pause_feed(conn, feed, length, now)
        # Translators: {name} is a feed's, and {state} a label such as "paused for 2h".
        held = _("{name} is {state}. Nothing will be lost.")
        return held.format(name=feed.name, state=rooms.describe_feed_pause(feed, now))

    return await call.core.store.write(write)


@command("[NAME]", Rights.OPERATOR)
async def resume(call: Call) -> Reply:
    """End the room's pause, or one feed's, and announce what was held back. Example: resume"""
    (name,) = call.words(0, 1)
    now = call.core.now()

    def write(conn: Connection) -> str:
        if name:
            feed = rooms.resume_feed(conn, one_named(conn, call.room, name), now)
            if hold := rooms.describe_hold(stored.get(conn, call.room), now):
                # Translators: {state} is a label such as "paused for 2h" or "quiet until 08:00".
                done = _("Resumed {name}, but this room is {state}.")
                return done.format(name=feed.name, state=hold)
            return _("Resumed {name}.").format(name=feed.name)
        hold = rooms.describe_hold(rooms.resume(conn, call.room), now)
        done = _("Resumed, but this room is {state}.").format(state=hold) if hold else _("Resumed.")
        if paused := [s.name for s in subscriptions.in_room(conn, call.room) if s.is_paused(now)]:
            still = _("Still paused until {prefix}resume NAME: {names}.")
            return joined([done, still.format(prefix=call.prefix, names=_few(paused))])
        return done

    return await call.core.store.write(write)


@command("[START-END [ZONE]|off]", Rights.OPERATOR)
async def quiet(call: Call) -> Reply:
    """Hold announcements back between two times of every day.
    Example: quiet 22:00-08:00 Europe/Berlin
    """
    if call.text:
        await call.core.store.write(rooms.set_quiet_hours, call.room, call.text, call.core.now())
    room = await call.core.store.read(stored.get, call.room)
    if room.quiet_from is None or room.quiet_until is None:
        return _("This room has no quiet hours.")
    start, end = (f"{at // 60:02}:{at % 60:02}" for at in (room.quiet_from, room.quiet_until))
    answer = _("Quiet from {start} to {end}, {zone} time.")
    return answer.format(start=start, end=end, zone=rooms.zone_name(room))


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
    own = [f"{each.name} ({each.digest})" for each in followed if each.digest]
    if room.digest_minute is None:
        own = [f"{each.name} ({each.digest})" for each in followed if each.own_digest]
        others = _("These have their own: {names}.").format(names=_few(own)) if own else None
        return joined([_("This room has no digest."), others])
    due = timing.digest_due(room, None, None, now)
    # Translators: {schedule} is such as "daily 18:00" or "weekly mon 09:00".
    first = _("This room's digest is {schedule}, {zone} time.")
    answer = [first.format(schedule=rooms.describe_digest(room), zone=rooms.zone_name(room))]
    if late := timing.held_until(replace_fields(room, paused_until=None), due):
        later = _("That is in the quiet hours, so it comes at {time}.")
        answer.append(later.format(time=rooms.clock(room, late, late)))
    if own:
        left_out = _("Not in it until {prefix}set NAME digest default: {names}.")
        answer.append(left_out.format(prefix=call.prefix, names=_few(own)))
    return joined(answer)


def _few(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return joined(names[:_MOST_NAMED], ", ") + (f" {and_more(rest)}" if rest > 0 else "")


@command("[ZONE]", Rights.OPERATOR)
async def timezone(call: Call) -> Reply:
    """Set the time zone of quiet hours, digests and $date. Example: timezone America/Chicago"""
    if call.text:
        await call.core.store.write(rooms.set_timezone, call.room, call.text, call.core.now())
    room = await call.core.store.read(stored.get, call.room)
    return _("This room's time zone is {zone}.").format(zone=rooms.zone_name(room))


@command("[CODE]")
async def language(call: Call) -> Reply:
    """Show or set the language that I speak here. In a room, its operators set it.
    Example: language en
    """
    core, room, place = call.core, call.about, Room.parse(call.message.place)
    if call.text:
        if room is None:
            code = rooms.read_language(call.text)
            await core.store.write(languages.set_in_private, place, code, core.now())
        elif call.message.rights < Rights.OPERATOR:
            raise Declined("rooms.language_for_operators")
        else:
            await core.store.write(rooms.set_language, room, call.text)
    chosen = await core.store.read(languages.chosen)
    if call.text:
        await core.networks.languages.refresh()
    code = chosen.get(room or place, ENGLISH)
    facts = {"name": language_name(code), "code": code, "codes": ", ".join(available())}
    with speaking(ENGLISH if call.on_command_line else chosen.get(place)):
        if room is None:
            return _("This chat's language is {name} ({code}). There are: {codes}").format(**facts)
        return _("This room's language is {name} ({code}). There are: {codes}").format(**facts)


COMMANDS = (watch, unwatch, pause, resume, quiet, digest, timezone, language)
