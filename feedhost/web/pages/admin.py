"""What only admins see: rooms, the outbox, plugins and accounts."""

from sqlalchemy import Connection

from feedhost import __version__
from feedhost.actions import plugins, status
from feedhost.store import users
from feedhost.web.responses import Response
from feedhost.web.visit import Visit, Who, get


@get("/admin", who=Who.ADMINS)
async def admin(visit: Visit) -> Response:
    def load(conn: Connection) -> dict[str, object]:
        return {
            "rooms": status.of_rooms(conn, visit.now),
            "plugins": plugins.listing(conn),
            "server_error": plugins.server_error(conn),
            "accounts": users.everyone(conn),
        }

    running = {each.name: each for each in visit.core.plugins.status()}
    stored = await visit.store.read(load)
    return await visit.page("admin.html", 200, running=running, release=__version__, **stored)
