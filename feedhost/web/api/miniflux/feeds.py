"""Feeds, their counts and icons, and finding them."""

from base64 import b64encode
from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions import (
    app_folders,
    app_items,
    bulk_changes,
    changing,
    feed_health,
    marking,
    user_feeds,
)
from feedhost.actions.discovery import NoFeedThere, SeveralFeeds, find_feed
from feedhost.actions.errors import NotFound
from feedhost.actions.subscribing import header_lines
from feedhost.actions.subscription_settings import checked_title
from feedhost.formats.links import clean_link
from feedhost.model import FeedRef
from feedhost.net.urls import feed_url, locate, without_password
from feedhost.problems import FeedhostError
from feedhost.store.announcing.subscriptions import Subscription, change_many
from feedhost.store.readers import app_feeds, media, read_state, selections
from feedhost.store.readers.selections import Selection
from feedhost.web.api.base import Call, json_response
from feedhost.web.api.miniflux import categories
from feedhost.web.api.miniflux.inputs import Number, Text, body
from feedhost.web.api.miniflux.routing import route
from feedhost.web.api.miniflux.shapes import FeedJson, category_json, feed_json
from feedhost.web.responses import Response


class _Access(Struct, kw_only=True):
    """How a feed is fetched. An empty value leaves that as it is."""

    username: Text = ""
    password: Text = ""
    cookie: Text = ""
    user_agent: Text = ""

    def wish(self, url: str) -> changing.Wish:
        headers = {"Cookie": self.cookie, "User-Agent": self.user_agent}
        lines = tuple(f"{name}: {value}" for name, value in headers.items() if value)
        return changing.Wish(url, self.username, self.password, lines)

    def applied_to(self, url: str) -> tuple[str, str]:
        """The address with the password in it, and the headers."""
        wish = self.wish(url)
        if wish.user or wish.password:
            place = locate(feed_url(url))
            url = str(place._replace(userinfo=changing.login_of(place.userinfo, wish)))
        return url, header_lines(wish.headers)


class _New(_Access):
    feed_url: Text
    category_id: Number = 0


class _Sought(_Access):
    url: Text


class _Change(_Access):
    feed_url: Text = ""
    site_url: Text | None = None
    title: Text | None = None
    category_id: Number = 0
    # What changes by itself may be out of date in a feed that an app sends back.
    checked_at: Any = None
    next_check_at: Any = None
    parsing_error_message: Any = None
    parsing_error_count: Any = None
    icon: Any = None


async def shown_feeds(call: Call, ids: Collection[int] | None = None) -> list[FeedJson]:
    """Those of these, or all, that the user follows."""
    known = await categories.listed(call)
    shown = {name: category_json(call.user.id, each) for name, each in known.items()}
    icons = call.api.media.icons

    def read(conn: Connection) -> list[FeedJson]:
        followed = app_feeds.followed(conn, call.user, ids)
        names = icons.names([each.feed_id for each in followed], call.now)
        return [
            feed_json(each, shown.get(each.folder or "", shown[""]), bool(icon))
            for each, icon in zip(followed, names, strict=True)
        ]

    return sorted(await call.load(read), key=lambda each: each.title.casefold())


async def followed_feed(call: Call, feed_id: int) -> Subscription:
    for each in await call.load(app_items.feeds_of, call.user, [feed_id]):
        return each
    raise NotFound("actions.feed_not_followed")


async def _shown_feed(call: Call, feed_id: int) -> FeedJson:
    for each in await shown_feeds(call, [feed_id]):
        return each
    raise NotFound("actions.feed_not_followed")


@route("GET", "feeds", "categories/{}/feeds")
async def list_(call: Call, category_id: int | None = None) -> Response:
    ids = None
    if category_id is not None:
        ids = [each.feed_id for each in await categories.feeds_in(call, category_id)]
    shown = await shown_feeds(call, ids)
    call.api.media.icons.fetch_wanted()
    return json_response(shown)


@route("GET", "feeds/{}")
async def one(call: Call, feed_id: int) -> Response:
    return json_response(await _shown_feed(call, feed_id))


@route("GET", "feeds/counters")
async def counters(call: Call) -> Response:
    def read(conn: Connection) -> dict[str, dict[int, int]]:
        unread = {e.feed_id: e.unread for e in call.sidebar(conn).feeds.values() if e.unread}
        totals = selections.count_by_feed(conn, call.user, Selection())
        rest = {feed_id: total - unread.get(feed_id, 0) for feed_id, total in totals.items()}
        return {"reads": {feed_id: n for feed_id, n in rest.items() if n}, "unreads": unread}

    return json_response(await call.load(read))


@route("POST", "feeds")
async def create(call: Call) -> Response:
    new = await body(call, _New)
    address, headers = new.applied_to(new.feed_url)
    folder = await _folder(call, new.category_id) if new.category_id else ""
    made, _ = await user_feeds.follow(call.core, call.user, address, folder, False, headers)
    if new.category_id:  # one that was ended lately comes back with its old folders
        await _move(call, made, folder)
    return json_response({"feed_id": made.feed_id}, 201)


@route("PUT", "feeds/{}")
async def change(call: Call, feed_id: int) -> Response:
    core, user = call.core, call.user
    before, followed = await _shown_feed(call, feed_id), await followed_feed(call, feed_id)
    wanted = await body(call, _Change, msgspec.to_builtins(before))
    # All is checked before anything is changed.
    folder = await _folder(call, wanted.category_id) if wanted.category_id else None
    checked_title(wanted.title or "")
    site = clean_link(wanted.site_url, None)
    if wanted.site_url and not site:
        raise FeedhostError("apps.not_an_address", name="site_url")
    wish = wanted.wish("" if wanted.feed_url == before.feed_url else wanted.feed_url)
    if wish != changing.Wish():
        moved = await changing.change_address(
            core, [followed], wish, trusted=False, by_owner=user.admin
        )
        followed = moved.subscription
    if wanted.title not in (None, before.title):
        await user_feeds.set_title(core, user, followed.feed_id, wanted.title or "")
    if wanted.site_url not in (None, before.site_url):
        await core.store.write(change_many, user.room, [followed.feed_id], site=site)
    if folder is not None:
        await _move(call, followed, folder)
    return json_response(await _shown_feed(call, followed.feed_id), 201)


@route("DELETE", "feeds/{}")
async def remove(call: Call, feed_id: int) -> Response:
    await bulk_changes.unsubscribe(call.core, call.user, [await followed_feed(call, feed_id)])
    return Response(status=204)


@route("PUT", "feeds/refresh")
async def refresh_all(call: Call) -> Response:
    await user_feeds.refresh(call.core, await call.load(app_items.feeds_of, call.user))
    return Response(status=204)


@route("PUT", "feeds/{}/refresh")
async def refresh(call: Call, feed_id: int) -> Response:
    await feed_health.retry(call.core, [await followed_feed(call, feed_id)])
    return Response(status=204)


@route("PUT", "feeds/{}/mark-all-as-read")
async def mark_read(call: Call, feed_id: int) -> Response:
    last = await call.load(read_state.last_item_id)
    await followed_feed(call, feed_id)
    await marking.mark_feeds_read(call.core, call.user, last, [feed_id])
    return Response(status=204)


@route("GET", "feeds/{}/icon", "icons/{}")
async def icon(call: Call, feed_id: int) -> Response:
    """An icon's id is its feed's."""
    await followed_feed(call, feed_id)
    found = await call.load(media.icon_of_feed, feed_id)
    if not (found and found.data):
        call.api.media.icons.name(feed_id, call.now)
        call.api.media.icons.fetch_wanted()
        raise NotFound("apps.no_icon")
    data = f"{found.type};base64,{b64encode(found.data).decode()}"
    return json_response({"id": feed_id, "mime_type": found.type, "data": data})


@route("POST", "discover")
async def discover(call: Call) -> Response:
    sought = await body(call, _Sought)
    address, headers = sought.applied_to(sought.url)
    try:
        found = await find_feed(call.core, address, trusted=False, headers=headers)
        offers = [FeedRef(found.feed.url, found.parsed.title)]
    except SeveralFeeds as several:
        offers = several.offers
    except NoFeedThere as error:
        raise NotFound(error.problem) from None
    urls = [without_password(each.url) for each in offers]
    return json_response(
        [
            {"title": each.title or url, "url": url, "type": "rss"}
            for each, url in zip(offers, urls, strict=True)
        ]
    )


async def _folder(call: Call, category_id: int) -> str:
    try:
        return (await categories.by_id(call, category_id)).folder
    except NotFound as error:  # of the body, and not of the address
        raise FeedhostError(error.problem) from None


async def _move(call: Call, followed: Subscription, folder: str) -> None:
    """Its other folders stay, unless it is to be in none."""
    folders = [folder, *followed.folders[1:]] if folder else []
    await app_folders.file(call.core, call.user, followed, folders)
