"""Lists and items, and marking them read or flagged."""

from sqlalchemy import Connection

from feedhost.actions import marking, saved_searches
from feedhost.actions.item_lists import visible_item
from feedhost.actions.left_off import note_visit
from feedhost.actions.sidebar import Sidebar
from feedhost.problems import FeedhostError
from feedhost.store.readers import read_state
from feedhost.web.arguments import number
from feedhost.web.context import RequestContext
from feedhost.web.listing import PAGE, Card, Listing, highlight, list_items
from feedhost.web.responses import Response
from feedhost.web.routing import get, post


@get("/", "/<any(all, flagged, river, folder, search):kind>", "/<any(feed):kind>/<int:feed_id>")
async def reader(
    context: RequestContext, kind: str = "unread", feed_id: int | None = None
) -> Response:
    user, notice = context.user, context.take_notice()
    opened = None
    if kind != "river" and (item_id := number(context.args.get("item"))):
        opened = Card.of(await context.load(visible_item, user, item_id, context.now))
        if opened.unread and _is_being_read(context):
            await marking.mark_read(context.core, user, opened.item)
            opened.unread = False

    def load(conn: Connection) -> tuple[Sidebar, Listing, int]:
        last = read_state.last_item_id(conn)
        sidebar = context.sidebar(conn)
        return sidebar, list_items(conn, context, sidebar, kind, feed_id), last

    loading = (
        context.store.search([str(user.room)], load) if kind == "search" else context.load(load)
    )
    sidebar, listing, last = await loading
    if kind == "search" and listing.cards:
        await context.in_turn(lambda: highlight(listing.cards, context.args["q"].strip()))
    if opened:
        _keep_in_list(listing, opened)
    await _add_widgets(context, listing.cards if kind == "river" else [opened] if opened else [])
    left_off = note_visit(context.core, user, last)
    return await context.render(
        "river.html" if kind == "river" else "reader.html",
        sidebar=sidebar,
        notice=notice,
        listing=listing,
        opened=opened,
        last=last,
        line=_first_seen_before(context, listing, left_off),
    )


@get("/item/<int:item_id>")
async def pane(context: RequestContext, item_id: int) -> Response:
    """The third pane alone, for the script to put in place."""
    if not context.header("x-requested-with"):
        return context.redirect(f"/all?item={item_id}")
    opened = Card.of(await context.load(visible_item, context.user, item_id, context.now))
    await _add_widgets(context, [opened])
    return await context.render("item.html", opened=opened)


@post("/item/<int:item_id>")
async def mark(context: RequestContext, item_id: int) -> Response:
    user, wish = context.user, context.field("mark")
    if wish in ("flagged", "unflagged"):
        await marking.set_flag(context.core, user, item_id, wish == "flagged")
    else:
        found = await context.load(visible_item, user, item_id, context.now)
        if wish not in ("read", "unread"):
            raise FeedhostError("web.bad_mark")
        change = marking.mark_read if wish == "read" else marking.mark_unread
        await change(context.core, user, found.item)
    return context.back()


@post("/read")
async def mark_many(context: RequestContext) -> Response:
    """The items named, or else all that a feed, a folder or the user had at the time."""
    user, ids = context.user, sorted(context.numbers("item"))[:PAGE]
    feed_id, folder = number(context.field("feed")), context.field("folder")
    if ids:
        await marking.mark_items_read(context.core, user, ids)
    else:
        upto = number(context.field("upto")) or 0
        await marking.mark_all_read(context.core, user, upto, feed_id, folder or None)
    return context.back()


@post("/searches")
async def save_search(context: RequestContext) -> Response:
    change = saved_searches.save if context.field("do") == "save" else saved_searches.remove
    await context.store.write(change, context.user, context.field("q"))
    return context.back()


def _is_being_read(context: RequestContext) -> bool:
    """Rather than prefetched, loaded by a feed's image, or shown again after `mark unread`."""
    return (
        context.request.method == b"GET"
        and context.header("sec-fetch-dest") in ("", "document")
        and context.header("sec-fetch-site") != "cross-site"
        and not (context.header("sec-purpose") or context.args.get("keep"))
    )


def _keep_in_list(listing: Listing, opened: Card) -> None:
    """An item that was unread a moment ago keeps its place while it is open."""
    if listing.kind != "search" and all(each.item.id != opened.item.id for each in listing.cards):
        listing.cards.append(opened)
        listing.cards.sort(key=lambda each: (each.item.date, each.item.id), reverse=True)


async def _add_widgets(context: RequestContext, shown: list[Card]) -> None:
    if shown:
        drawn = await context.core.plugins.hooks.widgets([each.item for each in shown])
        for each, widgets in zip(shown, drawn, strict=True):
            each.widgets = widgets


def _first_seen_before(
    context: RequestContext, listing: Listing, left_off: int | None
) -> int | None:
    """The item that the line goes above, if newer ones come before it."""
    if left_off is None or listing.kind in ("search", "flagged"):
        return None
    ids = [each.item.id for each in listing.cards]
    first = next((each for each in ids if each <= left_off), None)
    if ids and first == ids[0]:  # at the head of a later page, if the one before ended with news
        previous = number(context.args.get("before", "").partition("_")[2]) or 0
        return first if previous > left_off else None
    return first
