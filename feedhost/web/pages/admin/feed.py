"""The page of one of a room's feeds: how it is doing, its settings, and a preview of its lines."""

from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import (
    changing,
    fates,
    lists,
    previewing,
    retrying,
    rooms,
    subscription_settings,
)
from feedhost.actions.errors import NotFound
from feedhost.actions.status import of_feed
from feedhost.config.duration import spell
from feedhost.config.template import COLORS, VARIABLES
from feedhost.delivery.redaction import RoomView
from feedhost.language import _
from feedhost.net.urls import is_plugin_feed
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import ended
from feedhost.store.engine.database import StoreError
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin.forms import Change, done, page, submit
from feedhost.web.pages.admin.room import RECENT_ITEMS
from feedhost.web.pages.admin.room_address import askers, path_of, permitted_room
from feedhost.web.pages.feeds import wish_from
from feedhost.web.responses import Response
from feedhost.web.routing import get, post
from feedhost.wording import counted

_SWITCH = {True: "on", False: "off", None: "default"}


@get("/admin/room/feed/<int:subscription_id>")
async def feed_page(
    context: RequestContext, subscription_id: int, status: int = 200, **values: object
) -> Response:
    room = await permitted_room(context)

    def load(conn: Connection) -> tuple[Subscription, dict[str, object]]:
        found = _existing(conn, room, subscription_id)
        (listed,) = lists.listing(conn, [found])
        shown = RoomView(conn, found).source
        stored = _as_typed(shown)
        return found, {
            "feed": shown,
            "facts": of_feed(conn, listed, context.now).removeprefix(f"{found.name}: "),
            "address": replace(changing.shown(conn, found), url=found.shown_url),
            "recent": fates.recent(conn, room, context.now, RECENT_ITEMS, found),
            "stored": stored,
            "typed": {key: context.form.get(key, text) for key, text in stored.items()},
        }

    found, loaded = await context.load(load)
    return await page(
        context,
        "feed",
        status,
        variables=VARIABLES,
        is_fetched=not (is_plugin_feed(found.url) or found.is_mix),
        **loaded | await _preview(context, found) | values,
    )


@post("/admin/room/feed/<int:subscription_id>")
async def change_feed(context: RequestContext, subscription_id: int) -> Response:
    room = await permitted_room(context)
    try:
        found = await context.load(_existing, room, subscription_id)
        return await submit(context, CHANGES, found, partial(feed_page, context, subscription_id))
    except NotFound:
        if context.field("do") != "unsubscribe":
            raise
        return done(context, path_of(room), _("This room does not follow that feed now"))


def _existing(conn: Connection, room: Room, subscription_id: int) -> Subscription:
    for each in subscriptions.in_room(conn, room):
        if each.id == subscription_id:
            return each
    raise NotFound("admin.no_such_feed")


def _as_typed(feed: Subscription) -> dict[str, str]:
    """Each setting as `set` takes it, or empty for its default."""
    return {
        "name": feed.name,
        "title": feed.title or "",
        "filter": feed.filter or "",
        "template": feed.template or "",
        "interval": spell(feed.interval, exact=True) if feed.interval else "",
        "digest": feed.digest or "default",
        **{key: _SWITCH[getattr(feed, key)] for key in ("announce", "edits", "notice", "private")},
    }


async def _preview(context: RequestContext, feed: Subscription) -> dict[str, object]:
    """With the template and the filter as the form has them."""
    template, query = (context.form.get(key) for key in ("template", "filter"))
    config, turns = context.core.config, askers(context, feed.room)
    try:
        lines = await context.store.search(
            turns, previewing.preview, feed, template, query, config, context.now
        )
    except StoreError:
        raise
    except FeedhostError as error:
        return {"preview": None, "preview_problem": error, "colors": COLORS}
    return {"preview": lines, "colors": COLORS}


async def _show_preview(context: RequestContext, feed: Subscription) -> Response:
    if context.header("x-requested-with"):
        return await context.render("admin/preview.html", 200, **await _preview(context, feed))
    return await feed_page(context, feed.id)


async def _save(context: RequestContext, feed: Subscription) -> str:
    """Only what was edited, so that a change made in chat meanwhile stays."""
    config = context.core.config
    floor = subscription_settings.floor(config)
    edited = {
        key: context.field(key).strip()
        for key in _as_typed(feed)
        if key in context.form and context.field(key) != context.form.get(f"was-{key}")
    }

    def write(conn: Connection) -> None:
        for key, text in edited.items():
            present = _existing(conn, feed.room, feed.id)
            text = text or ("" if key == "name" else "default")
            try:
                if key == "filter":
                    subscription_settings.set_filter(conn, present, text)
                else:
                    subscription_settings.set_option(
                        conn, present, key, text, config, context.now, floor
                    )
            except FeedhostError as error:
                raise FeedhostError("admin.not_saved", error, key=key) from None

    await context.store.write(write)
    return _("Saved")


async def _refresh(context: RequestContext, feed: Subscription) -> str:
    return await retrying.fetch_now(context.core, [feed])


async def _pause(context: RequestContext, feed: Subscription) -> str:
    length, now = context.field("length").strip(), context.now
    paused = await context.store.write(
        lambda conn: rooms.pause_feed(conn, _existing(conn, feed.room, feed.id), length, now)
    )
    state = rooms.describe_pause(paused.paused_until or now, now)
    return _("It is {state}. Nothing will be lost").format(state=state)


async def _resume(context: RequestContext, feed: Subscription) -> str:
    await context.store.write(
        lambda conn: rooms.resume_feed(conn, _existing(conn, feed.room, feed.id), context.now)
    )
    return _("Resumed")


async def _change_address(context: RequestContext, feed: Subscription) -> str:
    changed = await changing.change_address(
        context.core, [feed], wish_from(context), trusted=False, by_owner=context.user.admin
    )
    return changed.text


async def _unsubscribe(context: RequestContext, feed: Subscription) -> Response:
    def write(conn: Connection) -> None:
        present = _existing(conn, feed.room, feed.id)
        lists.unsubscribe(conn, [present], context.now, by_room=not context.user.admin)

    await context.store.write(write)
    said = counted(
        "Unsubscribed from {name}. Bring it back within {count} day, and nothing is lost",
        "Unsubscribed from {name}. Bring it back within {count} days, and nothing is lost",
        ended.UNDO_DAYS,
        name=feed.name,
    )
    return done(context, path_of(feed.room), said)


CHANGES: dict[str, Change[Subscription]] = {
    "save": _save,
    "preview": _show_preview,
    "refresh": _refresh,
    "address": _change_address,
    "pause": _pause,
    "resume": _resume,
    "unsubscribe": _unsubscribe,
}
