"""Lists and items."""

from sqlalchemy import Connection

from feedhost.actions import item_views, marking, saved_searches
from feedhost.actions.errors import NotFound
from feedhost.actions.item_lists import visible_item, visible_items
from feedhost.actions.left_off import note_visit
from feedhost.actions.sidebar import Sidebar
from feedhost.store.readers import read_state
from feedhost.web.arguments import number
from feedhost.web.cards import Card
from feedhost.web.context import RequestContext
from feedhost.web.listing import NO_PLACE, Listing, list_items
from feedhost.web.responses import Response
from feedhost.web.routing import get, post
from feedhost.web.templating import sentence


@get("/", "/<any(all, flagged, river, folder, search):kind>", "/<any(feed):kind>/<int:feed_id>")
async def reader(
    context: RequestContext, kind: str = "unread", feed_id: int | None = None
) -> Response:
    async with context.list_turn():
        return await _list_page(context, kind, feed_id)


async def _list_page(context: RequestContext, kind: str, feed_id: int | None) -> Response:
    user = context.user
    only_list = context.header("x-requested-with") == "list"  # the script has the rest
    notice = "" if only_list else context.take_notice()
    opened, status = None, 200
    if kind != "river" and (item_id := number(context.args.get("item"))):
        found = await context.load(visible_items, user, [item_id], context.now)
        opened = Card.of(found[0]) if found else None
        if not opened and not only_list:  # the list is still shown, at its place
            notice, status = sentence(NotFound("actions.no_such_item")), 404
        elif opened and opened.unread and _is_being_read(context):
            await marking.mark_read(context.core, user, opened.item)
            opened.unread = False

    def load(conn: Connection) -> tuple[Sidebar, Listing, int]:
        last = read_state.last_item_id(conn)
        sidebar = context.sidebar(conn)
        item = opened.item if opened else None
        return sidebar, list_items(conn, context, sidebar, kind, feed_id, item), last

    loading = (
        context.store.search([str(user.room)], load) if kind == "search" else context.load(load)
    )
    sidebar, listing, last = await loading
    opened = None if only_list else opened
    await _add_widgets(context, listing.cards if kind == "river" else [opened] if opened else [])
    left_off = note_visit(context.core, user, last)
    return await context.render(
        "river.html" if kind == "river" else "reader.html",
        status,
        sidebar=sidebar,
        notice=notice,
        listing=listing,
        opened=opened,
        only_list=only_list,
        last=last,
        top=NO_PLACE,
        line=_first_seen_before(listing, left_off),
    )


@get("/item/<int:item_id>")
async def pane(context: RequestContext, item_id: int) -> Response:
    """The third pane alone, for the script to put in place."""
    if not context.header("x-requested-with"):
        return context.redirect(f"/all?item={item_id}")
    opened = Card.of(await context.load(visible_item, context.user, item_id, context.now))
    await _add_widgets(context, [opened])
    return await context.render("item.html", opened=opened)


@post("/searches")
async def save_search(context: RequestContext) -> Response:
    change = saved_searches.save if context.field("do") == "save" else saved_searches.remove
    await context.store.write(change, context.user, context.field("q"))
    return context.redirect(context.field("back"))


def _is_being_read(context: RequestContext) -> bool:
    """Rather than prefetched, loaded by a feed's image, shown again after `mark unread`, or
    fetched by the script, which marks what it shows."""
    return (
        context.request.method == b"GET"
        and context.header("sec-fetch-dest") in ("", "document")
        and context.header("sec-fetch-site") != "cross-site"
        and not (context.header("sec-purpose") or context.header("x-requested-with"))
        and not context.args.get("keep")
    )


async def _add_widgets(context: RequestContext, shown: list[Card]) -> None:
    if shown:
        drawn = await context.core.plugins.hooks.widgets([each.item for each in shown])
        for each, widgets in zip(shown, drawn, strict=True):
            each.widgets = widgets
    if shown and (labels := context.core.plugins.hooks.views):
        items = [each.item for each in shown]
        found = await context.load(item_views.of_items, context.user, labels, items)
        for each, views in zip(shown, found, strict=True):
            each.views = views


def _first_seen_before(listing: Listing, left_off: int | None) -> int | None:
    """The item that the line goes above, if newer ones come before it."""
    if left_off is None or listing.kind in ("search", "flagged"):
        return None
    ids = [listing.above] * bool(listing.above) + [each.item.id for each in listing.cards]
    first = next((each for each in ids if each and each <= left_off), None)
    return first if first and first != ids[0] else None
