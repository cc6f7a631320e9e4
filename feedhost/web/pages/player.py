"""The one page that loads anything from another site: a video's player, once Play is pressed."""

from urllib.parse import urlsplit

from feedhost.actions.errors import NotFound
from feedhost.formats.videos import video_at
from feedhost.web.context import RequestContext
from feedhost.web.responses import POLICY, Response
from feedhost.web.routing import Who, get


@get("/play", who=Who.ANYONE)
async def play(context: RequestContext) -> Response:
    if not (video := video_at(context.args.get("video"))):
        raise NotFound("media.no_video")
    response = await context.render("player.html", video=video)
    policy = POLICY.replace(
        "frame-src 'self'", f"frame-src https://{urlsplit(video.player).netloc}"
    )
    response.headers["Content-Security-Policy"] = f"{policy}; frame-ancestors 'self'"
    return response
