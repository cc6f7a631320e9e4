"""Changing which feeds a room has, and a setting of them all."""

from contextlib import suppress

from sqlalchemy import Connection

from feedhost.actions import (
    resuming,
    subscribing,
    subscription_settings,
)
from feedhost.actions.discovery import SeveralFeeds
from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.room import Room, RoomKind
from feedhost.store.content import ended
from feedhost.store.content.sharing import Asker
from feedhost.web.context import RequestContext
from feedhost.web.pages.admin.forms import Change, page
from feedhost.web.responses import Response
from feedhost.wording import joined

MOST_ENDED = 5


async def _subscribe(context: RequestContext, room: Room) -> str | Response:
    is_own_list = room.kind == RoomKind.CONSOLE
    try:
        made, resumed = await subscribing.subscribe_or_resume(
            context.core,
            room,
            context.field("url").strip(),
            trusted=False,
            name=context.field("name").strip() or None,
            most=None if is_own_list else context.core.config.announce.max_subscriptions,
            by_owner=context.user.admin,
        )
    except SeveralFeeds as several:
        return await page(context, "several_feeds", room=room, offers=several.offers)
    except subscribing.AlreadySubscribed as known:
        return _("This room follows that feed, as {name}").format(name=known.subscription.name)
    if resumed:
        back = _("{name} is back, with its settings and history.").format(name=made.name)
        return joined([back, resuming.what_comes_next(made, context.now)])
    return _("Subscribed as {name}. New items will be announced").format(name=made.name)


async def _undo(context: RequestContext, room: Room) -> str | Response:
    """`url` is the feed's old name, which must not be taken for a host's once it is back."""
    name = context.field("url")
    if name not in await context.load(resumable, context, room):
        return _("{name} is not among the feeds that can be brought back").format(name=name)
    return await _subscribe(context, room)


def resumable(conn: Connection, context: RequestContext, room: Room) -> list[str]:
    asker, now = Asker(room, trusted=False, allowed=True), context.now

    def may_resume(name: str) -> bool:
        with suppress(FeedhostError):
            return bool(resuming.find(conn, asker, name, now, context.user.admin))
        return False

    last = ended.in_room(conn, room, now)[:MOST_ENDED]
    return list(filter(may_resume, dict.fromkeys(each.name for each in last)))


async def _set_all(context: RequestContext, room: Room) -> str:
    config, key, text = context.core.config, context.field("key"), context.field("value").strip()
    floor = subscription_settings.floor(config)
    return await context.store.write(
        subscription_settings.set_all, room, key, text, config, context.now, floor
    )


CHANGES: dict[str, Change[Room]] = {"subscribe": _subscribe, "undo": _undo, "all": _set_all}
