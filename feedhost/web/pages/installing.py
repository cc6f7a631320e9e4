"""What makes the reader an app that a browser can install, and its scripts."""

from feedhost.actions.errors import NotFound
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response
from feedhost.web.routing import NO_PAGE, Who, get
from feedhost.web.templating import STATIC
from feedhost.web.translating import language_tag

ICON_SIZES = (192, 512)


@get("/manifest.webmanifest", who=Who.ANYONE)
async def manifest(context: RequestContext) -> Response:
    """Its addresses are relative, and so hold under any prefix."""
    icons = [
        {"src": f"static/{name}-{size}.png", "sizes": f"{size}x{size}", "purpose": purpose}
        for name, purpose in (("icon", "any"), ("tile", "maskable"))
        for size in ICON_SIZES
    ]
    described = {
        "name": "feedhost",
        "lang": language_tag(context.language),
        "start_url": "./",
        "scope": "./",
        "display": "standalone",
        "background_color": "#faf8f4",
        "theme_color": "#f3f0e9",
        "icons": [each | {"type": "image/png"} for each in icons],
    }
    return context.json(described, "application/manifest+json")


@get("/service-worker.js", who=Who.ANYONE)
async def service_worker(context: RequestContext) -> Response:
    """A worker serves only the folder that it comes from."""
    return Response(STATIC["service-worker.js"].body, "text/javascript")


@get("/offline", who=Who.ANYONE)
async def offline(context: RequestContext) -> Response:
    """The one page that a browser keeps, so it is the same for everyone of one language."""
    context.someone = None
    return await context.render("offline.html")


@get("/static/<version>/<name>", who=Who.ANYONE)
async def script(context: RequestContext, version: str, name: str) -> Response:
    """With the version in the path, a module's imports have it too."""
    if name not in STATIC:
        raise NotFound(NO_PAGE)
    return STATIC[name]
