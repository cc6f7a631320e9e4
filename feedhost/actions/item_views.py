"""Which text of an item a reader sees: the feed's own, or a plugin's view of it.

An item is stored once for all who follow it, so a view is kept beside it and shown only to those
who chose it.
"""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.actions.view_making import ViewMaker
from feedhost.model import Item
from feedhost.problems import FeedhostError, Problem
from feedhost.store.readers import views
from feedhost.store.readers.users import User


class ItemViews(Struct, frozen=True):
    """How an item's views stand with one reader."""

    labels: Mapping[str, str] = {}  # of those on offer
    chosen: str = ""
    of_feed: str = ""  # the one that they chose for its whole feed
    html: str | None = None  # not yet sanitised
    error: Problem | None = None


def of_items(
    conn: Connection, user: User, labels: Mapping[str, str], items: Sequence[Item]
) -> list[ItemViews]:
    by_item = views.item_choices(conn, user.id, [item.id for item in items])
    by_feed = views.feed_choices(conn, user.room, {item.feed_id for item in items})

    def of_item(item: Item) -> ItemViews:
        of_feed = by_feed[item.feed_id] if by_feed.get(item.feed_id) in labels else ""
        chosen = by_item.get(item.id, of_feed)
        if chosen not in labels:
            return ItemViews(labels, "", of_feed)
        made = views.get(conn, item.id, chosen) or views.Made(item.id, chosen)
        return ItemViews(labels, chosen, of_feed, made.html, made.error)

    return [of_item(item) for item in items]


async def choose(core: Core, maker: ViewMaker, user: User, item: Item, wish: str) -> None:
    """`wish` is `item` or `feed`, and then a space and a view unless it is for the feed's text."""
    scope, _, view = wish.partition(" ")
    if scope not in ("item", "feed"):
        raise FeedhostError("views.bad_wish")
    _check_offered(core, view)

    def save(conn: Connection) -> None:
        if scope == "item":
            views.choose_for_item(conn, user.id, item.id, view)
        else:
            views.choose_for_feed(conn, user.room, item.feed_id, view)
            views.forget_item_choice(conn, user.id, item.id)

    await core.store.write(save)
    try:
        if view:
            await maker.make(user.room, item, view)
    finally:
        maker.wake()


async def choose_for_feed(
    core: Core, maker: ViewMaker, user: User, feed_id: int, view: str
) -> None:
    """An empty `view` is the feed's own text."""
    _check_offered(core, view)
    await core.store.write(views.choose_for_feed, user.room, feed_id, view)
    maker.wake()


def _check_offered(core: Core, view: str) -> None:
    if view and view not in core.plugins.hooks.views:
        raise NotFound("views.gone")
