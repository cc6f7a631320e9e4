"""The overview of rooms, where an admin also joins one."""

from functools import partial

from sqlalchemy import Connection

from feedhost import __version__
from feedhost.actions import known_rooms, room_access, room_states, rooms
from feedhost.actions.errors import Forbidden
from feedhost.actions.status import Overview, of_rooms, overview
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin import membership
from feedhost.web.pages.admin.forms import page, submit
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get, post


@get("/admin")
async def rooms_page(context: RequestContext, status: int = 200, **values: object) -> Response:
    """An operator sees only their own."""
    core, now = context.core, context.now

    def load(conn: Connection) -> dict[str, object]:
        theirs = room_access.rooms_for(conn, context.user, now)
        if theirs is None:
            found = overview(conn, core.home, now)
        elif theirs:
            found = Overview(True, [of_rooms(conn, now, each)[0] for each in theirs])
        else:
            raise Forbidden("admin.operators_only")
        return {
            "overview": found,
            "rooms": room_states.worst_first(found.rooms),
            "networks": sorted(known_rooms.chat_networks(conn, core.config)),
        }

    values |= await context.load(load)
    return await page(context, "rooms", status, release=__version__, **values)


@post("/admin", who=Who.ADMINS)
async def change_rooms(context: RequestContext) -> Response:
    return await submit(context, {"join": _join}, None, partial(rooms_page, context))


async def _join(context: RequestContext, _: None) -> Response:
    network = context.field("network")
    name = context.field("name").strip().removeprefix(f"{network}/")
    room = rooms.checked_room(context.core.config, f"{network}/{name}")
    return await membership.join(context, room)
