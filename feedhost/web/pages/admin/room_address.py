"""The room that a page's address names, and whether this user may have it."""

from urllib.parse import urlencode

from sqlalchemy import Connection

from feedhost.actions import known_rooms, room_access
from feedhost.actions.errors import NotFound
from feedhost.room import Room
from feedhost.web.context import RequestContext


def path_of(room: Room) -> str:
    return f"/admin/room?{urlencode({'room': room})}"


async def permitted_room(context: RequestContext) -> Room:
    """Every page and form of a room begins here. A web user's list and a mix are no rooms."""
    room = Room.parse(context.args.get("room", ""))

    def check(conn: Connection) -> None:
        room_access.check(conn, context.user, room, context.now)
        if not (room.is_spoken_to and room in known_rooms.every(conn, context.core.config)):
            raise NotFound("admin.no_such_room")

    await context.load(check)
    return room


def askers(context: RequestContext, room: Room) -> tuple[str, str]:
    """Who takes turns at the threads of `Store.search`."""
    return f"user {context.user.id}", str(room)
