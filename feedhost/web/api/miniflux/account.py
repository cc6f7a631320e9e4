"""The user, the server's version, and all of a user's feeds at once."""

import platform

from feedhost import __version__
from feedhost.actions import lists, marking, user_feeds
from feedhost.actions.errors import Forbidden
from feedhost.problems import FeedhostError
from feedhost.store.readers import read_state
from feedhost.web.api.base import Call, json_response
from feedhost.web.api.miniflux.routing import route
from feedhost.web.api.miniflux.shapes import WORDS_A_MINUTE, time_of
from feedhost.web.responses import Response

MINIFLUX_VERSION = "2.2.6"  # whose answers ours are compared with; apps choose features by it
_THEMES = {"light": "light_sans_serif", "dark": "dark_sans_serif"}
# Settings of Miniflux's own pages, which clients require to be there.
_PREFERENCES = {
    "language": "en_US",
    "timezone": "UTC",
    "entry_sorting_direction": "desc",
    "entry_sorting_order": "published_at",
    "entries_per_page": 100,
    "keyboard_shortcuts": True,
    "show_reading_time": True,
    "entry_swipe": True,
    "gesture_nav": "tap",
    "display_mode": "standalone",
    "default_reading_speed": WORDS_A_MINUTE,
    "cjk_reading_speed": 500,
    "default_home_page": "unread",
    "categories_sorting_order": "alphabetical",
    "mark_read_on_view": True,
    "mark_read_on_media_player_completion": False,
    "media_playback_rate": 1,
    **dict.fromkeys(("stylesheet", "custom_js", "external_font_hosts"), ""),
    **dict.fromkeys(("google_id", "openid_connect_id"), ""),
    **dict.fromkeys(("block_filter_entry_rules", "keep_filter_entry_rules"), ""),
}


@route("GET", "me")
async def me(call: Call) -> Response:
    user = call.user
    own = {
        "id": user.id,
        "username": user.name,
        "is_admin": user.admin,
        "theme": _THEMES.get(user.theme, "system_sans_serif"),
        "last_login_at": time_of(call.token.used_at or call.now),
    }
    return json_response(own | _PREFERENCES)


@route("GET", "version")
async def version(call: Call) -> Response:
    return json_response(
        {
            "version": MINIFLUX_VERSION,
            "commit": f"feedhost {__version__}",
            "build_date": "",
            "go_version": "",
            "compiler": platform.python_implementation(),
            "arch": platform.machine(),
            "os": platform.system().lower(),
        }
    )


@route("GET", "integrations/status")
async def integrations(call: Call) -> Response:
    """By which apps know to show no button for saving to another service."""
    return json_response({"has_integrations": False})


@route("PUT", "users/{}/mark-all-as-read")
async def mark_all_read(call: Call, user_id: int) -> Response:
    if user_id != call.user.id:
        raise Forbidden("apps.not_you")
    await marking.mark_all_read(call.core, call.user, await call.load(read_state.last_item_id))
    return Response(status=204)


@route("GET", "export")
async def export(call: Call) -> Response:
    return Response(await call.load(lists.export_feeds, call.user.room), "text/xml")


@route("POST", "import")
async def import_(call: Call) -> Response:
    from feedhost.formats.feedlist import read_feed_list

    found = await call.in_turn(lambda: read_feed_list(call.request.content.read()))
    imported = await user_feeds.import_list(call.core, call.user, found.feeds)
    message = f"Feeds imported: {imported.added}. Followed already: {imported.present}."
    if skipped := "; ".join(map(str, [*found.skipped, *imported.skipped])):
        if not imported.feed_ids:
            raise FeedhostError("apps.nothing_imported", reasons=skipped)
        message += f" Left out: {skipped}"
    return json_response({"message": message}, 201)
