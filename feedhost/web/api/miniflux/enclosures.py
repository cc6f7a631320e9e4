"""An entry's files, and how far its episodes have been played."""

from msgspec import Struct

from feedhost.actions import app_items, playing
from feedhost.actions.app_items import AppItem
from feedhost.actions.errors import NotFound
from feedhost.problems import FeedhostError
from feedhost.web.api.base import Call, json_response
from feedhost.web.api.miniflux.inputs import Number, body
from feedhost.web.api.miniflux.routing import route
from feedhost.web.api.miniflux.shapes import enclosures_json
from feedhost.web.api.presenting import MOST_ENCLOSURES, enclosures
from feedhost.web.responses import Response


class _Progress(Struct):
    media_progression: Number = 0


@route("GET", "enclosures/{}")
async def one(call: Call, enclosure_id: int) -> Response:
    shown, place = await _find(call, enclosure_id)
    return json_response(
        enclosures_json(call.user.id, shown, enclosures(call.links, shown.item))[place]
    )


@route("PUT", "enclosures/{}")
async def save_progress(call: Call, enclosure_id: int) -> Response:
    shown, place = await _find(call, enclosure_id)
    seconds = (await body(call, _Progress)).media_progression
    if place not in (played := app_items.played_enclosures(shown.item)):
        raise FeedhostError("apps.not_played")
    await call.core.store.write(
        playing.save_position, call.user, shown.item.id, played.index(place), seconds, call.now
    )
    return Response(status=204)


async def _find(call: Call, enclosure_id: int) -> tuple[AppItem, int]:
    item_id, place = divmod(enclosure_id, MOST_ENCLOSURES)
    if (shown := await call.item(item_id)) and place < len(shown.item.entry.enclosures):
        return shown, place
    raise NotFound("apps.no_such_enclosure")
