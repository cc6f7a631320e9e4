"""Listing entries, and marking them."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Literal

import msgspec
from msgspec import Raw, Struct
from sqlalchemy import Connection

from feedhost.actions import app_syncs, marking
from feedhost.actions.app_items import AppItem
from feedhost.actions.app_pages import Listing, Page
from feedhost.actions.errors import NotFound
from feedhost.actions.search import search
from feedhost.problems import FeedhostError
from feedhost.store.content import feeds as stored_feeds
from feedhost.store.readers.app_syncs import Sync, save
from feedhost.store.readers.selections import Order, Selection
from feedhost.store.search.queries import WINDOW
from feedhost.web.api.base import Call, Part, json_response
from feedhost.web.api.miniflux import categories, feeds
from feedhost.web.api.miniflux.inputs import Number, Parameters, body
from feedhost.web.api.miniflux.routing import route
from feedhost.web.api.miniflux.shapes import EntryJson, FeedJson, category_json, entry_json
from feedhost.web.api.presenting import Presented
from feedhost.web.responses import Response

DEFAULT_LIMIT = 100
DEFAULT_IDS_LIMIT = 10_000
_ORDERS: dict[str, Order] = {
    "published_at": "date",
    "id": "id",
    "created_at": "id",  # ids are given in that order
    "changed_at": "changed",
    "status": "unread",
}
_STATUSES = {each: each for each in ("unread", "read", "removed")}
_PARAMETERS = {
    *("status", "starred", "search", "feed_id", "category_id", "globally_visible"),
    *("before", "after", "published_before", "published_after", "changed_before", "changed_after"),
    *("before_entry_id", "after_entry_id", "order", "direction", "limit", "offset"),
}


class _Marks(Struct):
    entry_ids: list[Number]
    status: Literal["read", "unread", ""] = ""
    starred: bool | None = None


@route("GET", "entries", "feeds/{}/entries", takes=_PARAMETERS)
async def list_(call: Call, feed_id: int | None = None, category_id: int | None = None) -> None:
    page = await _page(call, feed_id, category_id, DEFAULT_LIMIT, "date", False)
    shape = await _shaper(call, page.feed_ids)
    await call.send_items({"total": page.total}, "entries", page.ids, shape)


@route("GET", "categories/{}/entries", takes=_PARAMETERS)
async def list_of_category(call: Call, category_id: int) -> None:
    await list_(call, None, category_id)


@route("GET", "entries/ids", takes=_PARAMETERS)
async def list_ids(call: Call) -> Response:
    page = await _page(call, None, None, DEFAULT_IDS_LIMIT, "id", True)
    return json_response({"total": page.total, "entry_ids": list(page.ids)})


@route("GET", "entries/{}")
async def one(call: Call, entry_id: int, among: Collection[int] | None = None) -> Response:
    found: list[tuple[AppItem, Presented]] = []

    async def keep(part: Part) -> bool:
        found.extend(await call.in_turn(partial(list, part)))
        return True

    await call.for_each_part([entry_id], keep)
    for shown, made in found:
        if among is None or shown.item.feed_id in among:
            shape = await _shaper(call, {shown.item.feed_id})
            return json_response(shape(shown, made))
    raise NotFound("actions.no_such_item")


@route("GET", "feeds/{}/entries/{}")
async def one_of_feed(call: Call, feed_id: int, entry_id: int) -> Response | None:
    return await one(call, entry_id, [feed_id])


@route("GET", "categories/{}/entries/{}")
async def one_of_category(call: Call, category_id: int, entry_id: int) -> Response | None:
    inside = await categories.feeds_in(call, category_id)
    return await one(call, entry_id, [each.feed_id for each in inside])


@route("PUT", "entries")
async def mark(call: Call) -> Response:
    """An id that is gone is passed over, or an app would send its other marks again for ever."""
    marks = await body(call, _Marks)
    if not (marks.entry_ids and (marks.status or marks.starred is not None)):
        raise FeedhostError("apps.nothing_to_mark")
    if marks.status:
        unread = marks.status == "unread"
        await marking.mark_items(call.core, call.user, marks.entry_ids, unread=unread)
    if marks.starred is not None:
        await marking.flag_items(call.core, call.user, marks.entry_ids, flagged=marks.starred)
    return Response(status=204)


@route("PUT", "entries/{}/bookmark", "entries/{}/star")
async def toggle_star(call: Call, entry_id: int) -> Response:
    async with call.api.queue.turns[f"stars of {call.user.id}"]:  # so that two taps are two
        flagged = (await _entry(call, entry_id)).flagged
        await marking.flag_items(call.core, call.user, [entry_id], flagged=not flagged)
    return Response(status=204)


async def _entry(call: Call, entry_id: int) -> AppItem:
    if shown := await call.item(entry_id):
        return shown
    raise NotFound("actions.no_such_item")


async def _page(
    call: Call,
    feed_id: int | None,
    category_id: int | None,
    usual_limit: int,
    usual_order: Order,
    usually_descending: bool,
) -> Page:
    asked = Parameters(call)
    order = asked.choice("order", _ORDERS) or usual_order
    descending = asked.choice("direction", {"asc": False, "desc": True})
    descending = usually_descending if descending is None else descending
    limit, offset = asked.number("limit"), asked.number("offset") or 0
    limit = usual_limit if limit is None else limit or None
    wanted = await _selection(call, asked, await _feed_ids(call, asked, feed_id, category_id))
    scope = app_syncs.EVERYTHING
    if wanted.feed_ids is not None:
        feed, category = asked.number("feed_id"), asked.number("category_id")
        scope = f"feed {feed_id or feed or 0}, category {category_id or category or 0}"

    def read(conn: Connection) -> tuple[Page, dict[str, Sync]]:
        catching = app_syncs.catch_up(conn, call.user, call.token.id, scope, wanted, offset)
        listing = Listing(call.user, catching.selection, order, descending)
        page = call.api.offset_pages.page(conn, listing, offset, limit, call.now)
        is_whole = len(page.ids) != limit
        return page, catching.to_save | (catching.to_save_if_whole if is_whole else {})

    page, syncs = await call.load(read)
    for name, sync in syncs.items():
        await call.core.store.write(save, call.token.id, name, sync)
    return page


async def _selection(call: Call, asked: Parameters, feed_ids: set[int] | None) -> Selection:
    """As in Miniflux, a bound of 0 is none."""
    asked.truth("globally_visible")  # all feeds are
    statuses = asked.choices("status", _STATUSES)
    kept = statuses - {"removed"}  # which no entry is
    after = max(asked.number(name) or 0 for name in ("after", "published_after"))
    befores = filter(None, map(asked.number, ("before", "published_before")))
    found = None
    if text := asked.text("search"):
        room = call.user.room
        found = await call.core.store.search(
            [str(room)], search, room, text, WINDOW, by_relevance=False, flagged_by=call.user.id
        )
    return Selection(
        feed_ids=feed_ids,
        item_ids=[] if statuses and not kept else found,
        unread="unread" in kept if len(kept) == 1 else None,
        flagged=asked.truth("starred"),
        dated_since=after + 1 if after else None,
        dated_before=min(befores, default=None),
        # With that second itself, part of which came after it.
        changed_since=asked.number("changed_after") or None,
        changed_before=asked.number("changed_before") or None,
        after_id=asked.number("after_entry_id") or None,
        before_id=asked.number("before_entry_id") or None,
    )


async def _feed_ids(
    call: Call, asked: Parameters, feed_id: int | None, category_id: int | None
) -> set[int] | None:
    """The feeds that the path and the parameters all allow. None if they name none."""
    named: list[set[int]] = []
    try:
        for each in {feed_id, asked.number("feed_id") or None} - {None}:
            named.append({(await feeds.followed_feed(call, each or 0)).feed_id})
        for each in {category_id, asked.number("category_id") or None} - {None}:
            named.append({feed.feed_id for feed in await categories.feeds_in(call, each or 0)})
    except NotFound as error:  # Miniflux answers 400 to that
        raise FeedhostError(error.problem) from None
    return set.intersection(*named) if named else None


async def _shaper(call: Call, feed_ids: set[int]) -> Callable[[AppItem, Presented], EntryJson]:
    """Each entry has its whole feed in it, which is encoded once."""
    shown = await feeds.shown_feeds(call, feed_ids) if feed_ids else []
    if left := feed_ids - {each.id for each in shown}:
        # Of a feed that the user has left, and has flagged items from, they see only the title.
        loose = category_json(call.user.id, (await categories.listed(call))[""])
        shown += [
            FeedJson(
                id=feed.id, user_id=call.user.id, title=feed.title or feed.host, category=loose
            )
            for feed in (await call.load(stored_feeds.get, left)).values()
        ]
    encoded = {each.id: Raw(msgspec.json.encode(each)) for each in shown}
    return partial(entry_json, call.user.id, encoded)
