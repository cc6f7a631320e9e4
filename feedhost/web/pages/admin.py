"""What only admins see: rooms, the outbox, plugins and accounts."""

from sqlalchemy import Connection

from feedhost import __version__
from feedhost.actions import plugins, status
from feedhost.store.readers import users
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import Who, get


@get("/admin", who=Who.ADMINS)
async def admin(context: RequestContext) -> Response:
    def load(conn: Connection) -> dict[str, object]:
        return {
            "rooms": status.of_rooms(conn, context.now),
            "plugins": plugins.listing(conn),
            "server_errors": plugins.server_errors(conn),
            "accounts": users.everyone(conn),
        }

    running = {each.name: each for each in context.core.plugins.status()}
    stored = await context.load(load)
    return await context.page("admin.html", 200, running=running, release=__version__, **stored)
