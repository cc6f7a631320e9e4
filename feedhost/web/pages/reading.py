"""Lists and items, and marking them read or flagged."""

from functools import partial

from sqlalchemy import Connection
from twisted.internet.defer import Deferred
from werkzeug.exceptions import BadRequest, TooManyRequests

from feedhost.config.duration import MINUTE
from feedhost.query.syntax import MAX_QUERY_LENGTH
from feedhost.store import readings, subscriptions, users
from feedhost.store.turns import TooManyWaiting
from feedhost.store.users import User
from feedhost.web.listing import PAGE, Card, Listing, card, cards, list_items
from feedhost.web.responses import Response
from feedhost.web.sidebar import Sidebar
from feedhost.web.visit import Visit, get, number, post

BETWEEN_VISITS = 15 * MINUTE
MAX_SAVED_SEARCHES = 100


@get("/", "/<any(all, flagged, river, folder, search):kind>", "/<any(feed):kind>/<int:feed_id>")
async def reader(visit: Visit, kind: str = "unread", feed_id: int | None = None) -> Response:
    user, notice = visit.user, visit.take_notice()
    opened = None
    if kind != "river" and (item_id := number(visit.args.get("item"))):
        opened = await visit.store.read(card, user, item_id, visit.now)
        if opened.unread and _is_being_read(visit):
            await visit.store.write(readings.mark_read, user.id, opened.item.feed_id, item_id)
            opened.unread = False

    def load(conn: Connection) -> tuple[Sidebar, Listing, int]:
        last = readings.last_item_id(conn)
        sidebar = visit.sidebar(conn)
        return sidebar, list_items(conn, visit, sidebar, kind, feed_id), last

    loading = visit.store.search([user.room], load) if kind == "search" else visit.store.read(load)
    try:
        sidebar, listing, last = await loading
    except TooManyWaiting as error:
        raise TooManyRequests(str(error)) from None
    if opened:
        _keep_in_list(listing, opened)
    await _add_widgets(visit, listing.cards if kind == "river" else [opened] if opened else [])
    left_off = _note_visit(visit, last)
    return await visit.in_thread(
        visit.draw,
        "river.html" if kind == "river" else "reader.html",
        sidebar=sidebar,
        notice=notice,
        listing=listing,
        opened=opened,
        last=last,
        line=_first_seen_before(visit, listing, left_off),
    )


@get("/item/<int:item_id>")
async def pane(visit: Visit, item_id: int) -> Response:
    """The third pane alone, for the script to put in place."""
    if not visit.header("x-requested-with"):
        return visit.redirect(f"/all?item={item_id}")
    opened = await visit.store.read(card, visit.user, item_id, visit.now)
    await _add_widgets(visit, [opened])
    return await visit.in_thread(visit.draw, "pane.html", opened=opened)


@post("/item/<int:item_id>")
async def mark(visit: Visit, item_id: int) -> Response:
    user, wish = visit.user, visit.field("mark")

    def write(conn: Connection) -> None:
        feed_id = card(conn, user, item_id, visit.now).item.feed_id
        if wish in ("flagged", "unflagged"):
            readings.set_flag(conn, user.id, item_id, wish == "flagged", visit.now)
        elif wish in ("read", "unread"):
            change = readings.mark_read if wish == "read" else readings.mark_unread
            change(conn, user.id, feed_id, item_id)

    await visit.store.write(write)
    return visit.back()


@post("/read")
async def mark_many(visit: Visit) -> Response:
    """The items named, or else all that a feed, a folder or the user had at the time."""
    user, ids = visit.user, sorted(visit.numbers("item"))[:PAGE]
    feed_id, folder = number(visit.field("feed")), visit.field("folder")

    def write(conn: Connection) -> None:
        for each in cards(conn, user, ids, visit.now):
            readings.mark_read(conn, user.id, each.item.feed_id, each.item.id)
        chosen = [
            each.feed_id
            for each in ([] if ids else subscriptions.in_room(conn, user.room))
            if feed_id in (None, each.feed_id) and folder in ("", *each.folders)
        ]
        readings.mark_all_read(conn, user.id, chosen, number(visit.field("upto")) or 0)

    await visit.store.write(write)
    return visit.back()


@post("/searches")
async def save_search(visit: Visit) -> Response:
    query, saved = visit.field("q").strip(), visit.field("do") == "save"
    known = await visit.store.read(readings.saved_searches, visit.user.id)
    if saved and (len(known) >= MAX_SAVED_SEARCHES or not 0 < len(query) <= MAX_QUERY_LENGTH):
        raise BadRequest(
            f"you can save {MAX_SAVED_SEARCHES} searches, of 1 to {MAX_QUERY_LENGTH:,} characters"
        )
    await visit.store.write(readings.set_search, visit.user.id, query, saved)
    return visit.back()


def _is_being_read(visit: Visit) -> bool:
    """Rather than prefetched, loaded by a feed's image, or shown again after `mark unread`."""
    return (
        visit.request.method == b"GET"
        and visit.header("sec-fetch-dest") in ("", "document")
        and visit.header("sec-fetch-site") != "cross-site"
        and not (visit.header("sec-purpose") or visit.args.get("keep"))
    )


def _keep_in_list(listing: Listing, opened: Card) -> None:
    """An item that was unread a moment ago keeps its place while it is open."""
    if listing.kind != "search" and all(each.item.id != opened.item.id for each in listing.cards):
        listing.cards.append(opened)
        listing.cards.sort(key=lambda each: (each.item.date, each.item.id), reverse=True)


async def _add_widgets(visit: Visit, shown: list[Card]) -> None:
    if shown:
        drawn = await visit.core.plugins.widgets([each.item for each in shown])
        for each, widgets in zip(shown, drawn, strict=True):
            each.widgets = widgets


def _note_visit(visit: Visit, last: int) -> int | None:
    """Returns the last item that had been stored when the user's previous visit ended."""
    user: User = visit.user
    away = visit.now - (user.seen_at or 0)
    left_off = user.left_off
    if user.seen and (away > BETWEEN_VISITS or (left_off is None and last > user.seen)):
        left_off = user.seen
    if last != user.seen or away > MINUTE:
        note = partial(users.change, seen=last, seen_at=visit.now, left_off=left_off)
        # The page does not wait for the disk, and the next one will try again if this fails.
        Deferred.fromCoroutine(visit.store.write(note, user.id)).addErrback(lambda failure: None)
    return left_off


def _first_seen_before(visit: Visit, listing: Listing, left_off: int | None) -> int | None:
    """The item that the line goes above, if newer ones come before it."""
    if left_off is None or listing.kind in ("search", "flagged"):
        return None
    ids = [each.item.id for each in listing.cards]
    first = next((each for each in ids if each <= left_off), None)
    if ids and first == ids[0]:  # at the head of a later page, if the one before ended with news
        previous = number(visit.args.get("before", "").partition("_")[2]) or 0
        return first if previous > left_off else None
    return first
