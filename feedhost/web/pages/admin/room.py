"""One room's page, for admins and for its operators, who can do here what they can in chat."""

from functools import partial

from sqlalchemy import Connection

from feedhost.actions import (
    fates,
    known_rooms,
    retrying,
    room_states,
    rooms,
    trials,
)
from feedhost.actions.status import of_rooms
from feedhost.actions.why import why
from feedhost.delivery.redaction import RoomView
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.query.syntax import advice, parse_stored
from feedhost.room import Room
from feedhost.store.announcing import rooms as stored
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin import membership, room_feeds
from feedhost.web.pages.admin.forms import Change, page, submit
from feedhost.web.pages.admin.room_address import askers, permitted_room
from feedhost.web.responses import Response
from feedhost.web.routing import get, post

FEEDS_A_PAGE = 200
RECENT_ITEMS = 15


@get("/admin/room")
async def room_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    room, now, config = await permitted_room(context), context.now, context.core.config
    wanted = context.args.get("feed", "").strip().lower()

    def load(conn: Connection) -> dict[str, object]:
        (found,) = of_rooms(conn, now, room)
        settings = stored.get(conn, room)
        followed = [each for each in subscriptions.in_room(conn, room) if wanted in each.name]
        followed.sort(key=lambda each: each.name not in found.failing)
        return {
            "room": found,
            "states": room_states.of(found),
            "settings": settings,
            "zone": rooms.zone_name(settings),
            "weekdays": rooms.WEEKDAYS,
            "is_chat": room.network in known_rooms.chat_networks(conn, config),
            "is_wanted": room in known_rooms.present(conn, config) and settings.joined is not False,
            "recent": fates.recent(conn, room, now, RECENT_ITEMS),
            "feeds": [RoomView(conn, each).source for each in followed[:FEEDS_A_PAGE]],
            "ended": room_feeds.resumable(conn, context, room),
            "unlisted": max(len(followed) - FEEDS_A_PAGE, 0),
            "watches": [
                (each, parse_stored(each.query).mistake) for each in stored.watches_in(conn, [room])
            ],
        }

    return await page(context, "room", status, **await context.load(load), **values)


@post("/admin/room")
async def change_room(context: RequestContext) -> Response:
    room = await permitted_room(context)
    changes = CHANGES | membership.CHANGES if context.user.admin else CHANGES
    return await submit(context, changes, room, partial(room_page, context))


async def _pause(context: RequestContext, room: Room) -> str:
    length, now = context.field("length").strip(), context.now
    paused = await context.store.write(rooms.pause, room, length, now)
    state = rooms.describe_hold(paused, now)
    return _("Announcements are {state}. Nothing will be lost").format(state=state)


async def _resume(context: RequestContext, room: Room) -> str:
    hold = rooms.describe_hold(await context.store.write(rooms.resume, room), context.now)
    return _("Resumed, but this room is {state}").format(state=hold) if hold else _("Resumed")


async def _retry(context: RequestContext, room: Room) -> str:
    return await retrying.retry_room(context.core, room)


async def _set_hours(context: RequestContext, room: Room) -> str:
    names = "from", "until", "zone", "digest", "at"
    start, end, zone, period, at = (context.field(name).strip() for name in names)

    def write(conn: Connection) -> None:
        rooms.set_timezone(conn, room, zone or "UTC", context.now)
        rooms.set_quiet_hours(conn, room, f"{start}-{end}" if start or end else "off", context.now)
        rooms.set_digest(conn, room, f"{period} {at}" if period else "off", context.now)

    await context.store.write(write)
    return _("Saved")


async def _set_language(context: RequestContext, room: Room) -> str:
    await context.store.write(rooms.set_language, room, context.field("language"))
    return _("Saved")


async def _watch(context: RequestContext, room: Room) -> str:
    query, most = context.field("query").strip(), context.core.config.announce.max_watches
    urgent = bool(context.field("urgent"))
    try:
        await context.store.write(rooms.watch, room, query, None, most, context.now, urgent)
    except FeedhostError as error:
        if error.code != "actions.watched_already":
            raise
    trial = await context.store.search(askers(context, room), trials.try_watch, room, query)
    return _("Watching for: {query} ({trial})").format(query=query, trial=trial) + advice(query)


async def _unwatch(context: RequestContext, room: Room) -> str:
    def write(conn: Connection) -> None:
        own = {each.id for each in stored.watches_in(conn, [room])}
        stored.remove_watches(conn, own & context.numbers("watch"))
        feeds.reconsider(conn, subscriptions.feed_ids(conn, room), context.now)

    await context.store.write(write)
    return _("That is no longer watched")


async def _why(context: RequestContext, room: Room) -> Response:
    """Sent as a form, since a link may hold a token that an address would leave in logs."""
    text = context.field("what").strip()
    answer = await context.store.search(askers(context, room), why, room, text, context.now)
    return await room_page(context, answer=answer.line)


CHANGES: dict[str, Change[Room]] = {
    **room_feeds.CHANGES,
    "pause": _pause,
    "resume": _resume,
    "retry": _retry,
    "hours": _set_hours,
    "language": _set_language,
    "watch": _watch,
    "unwatch": _unwatch,
    "why": _why,
}
