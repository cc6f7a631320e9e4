"""Categories. A feed's is its first folder."""

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import app_folders, app_items, bulk_changes, marking, user_feeds
from feedhost.actions.errors import NotFound
from feedhost.problems import FeedhostError
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.readers import categories, read_state
from feedhost.store.readers.categories import Category
from feedhost.web.api.base import Call, json_response
from feedhost.web.api.miniflux.inputs import Parameters, Text, body
from feedhost.web.api.miniflux.routing import route
from feedhost.web.api.miniflux.shapes import NO_FOLDER, category_json
from feedhost.web.responses import Response

MOST_CATEGORIES = user_feeds.MAX_FEEDS


class _Named(Struct):
    title: Text | None = None


async def listed(call: Call) -> dict[str, Category]:
    """By folder. One that has no id yet gets it now."""

    def read(conn: Connection) -> tuple[dict[str, Category], set[str]]:
        return categories.of_user(conn, call.user), categories.in_use(conn, call.user)

    while True:
        known, used = await call.load(read)
        if used <= known.keys():
            return {name: each for name, each in known.items() if each.kept or name in used}
        await call.core.store.write(categories.add, call.user, used - known.keys())


async def by_id(call: Call, category_id: int) -> Category:
    """Also one that has lost its last feed, since an app may be about to give it another."""
    for each in (await call.load(categories.of_user, call.user)).values():
        if each.id == category_id:
            return each
    raise NotFound("apps.no_such_category")


async def feeds_in(call: Call, category_id: int) -> list[Subscription]:
    folder = (await by_id(call, category_id)).folder
    followed = await call.load(app_items.feeds_of, call.user)
    return [each for each in followed if (each.folder or "") == folder]


@route("GET", "categories", takes=["counts"])
async def list_(call: Call) -> Response:
    known = await listed(call)
    shown = {name: category_json(call.user.id, each) for name, each in known.items()}
    if Parameters(call).truth("counts"):
        for each in shown.values():
            each.feed_count = each.total_unread = 0
        for feed in (await call.load(call.sidebar)).feeds.values():
            if its := shown.get(feed.folder or ""):
                its.feed_count = (its.feed_count or 0) + 1
                its.total_unread = (its.total_unread or 0) + feed.unread
    return json_response(sorted(shown.values(), key=lambda each: each.title.casefold()))


@route("POST", "categories")
async def create(call: Call) -> Response:
    name = await _unused(call, (await body(call, _Named)).title or "")
    if len(await listed(call)) >= MOST_CATEGORIES:
        raise FeedhostError("apps.too_many_categories", most=MOST_CATEGORIES)
    await call.core.store.write(categories.keep, call.user, name)
    return json_response(category_json(call.user.id, (await listed(call))[name]), 201)


@route("PUT", "categories/{}")
async def rename(call: Call, category_id: int) -> Response:
    category = await by_id(call, category_id)
    shown = category_json(call.user.id, category)
    title = (await body(call, _Named, {"id": category.id, "user_id": call.user.id})).title
    if title not in (None, shown.title):
        _refuse_loose(category)
        shown.title = await _unused(call, title or "")
        await app_folders.rename(call.core, call.user, category.folder, shown.title)
    return json_response(shown, 201)


@route("DELETE", "categories/{}")
async def remove(call: Call, category_id: int) -> Response:
    """With its feeds, as in Miniflux, except those that are in another folder too."""
    _refuse_loose(category := await by_id(call, category_id))
    if only_here := [each for each in await feeds_in(call, category_id) if not each.other_folders]:
        await bulk_changes.unsubscribe(call.core, call.user, only_here)
    await app_folders.dissolve(call.core, call.user, category.folder)
    return Response(status=204)


@route("PUT", "categories/{}/mark-all-as-read")
async def mark_read(call: Call, category_id: int) -> Response:
    last = await call.load(read_state.last_item_id)
    feed_ids = [each.feed_id for each in await feeds_in(call, category_id)]
    await marking.mark_feeds_read(call.core, call.user, last, feed_ids)
    return Response(status=204)


@route("PUT", "categories/{}/refresh")
async def refresh(call: Call, category_id: int) -> Response:
    await user_feeds.refresh(call.core, await feeds_in(call, category_id))
    return Response(status=204)


async def _unused(call: Call, title: str) -> str:
    name = app_folders.checked_name(title)
    if name == NO_FOLDER or name in await listed(call):
        raise FeedhostError("apps.category_exists", name=name)
    return name


def _refuse_loose(category: Category) -> None:
    if not category.folder:
        raise FeedhostError("apps.no_folder_stays", name=NO_FOLDER)
