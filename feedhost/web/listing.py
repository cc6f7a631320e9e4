"""A list of items as a page shows it: its title, its highlights and the link to its next page."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup
from sqlalchemy import Connection

from feedhost.actions import item_lists
from feedhost.actions.item_lists import UserItem
from feedhost.actions.sidebar import Sidebar
from feedhost.formats.html import html_to_text
from feedhost.model import Item
from feedhost.plugin_host.hooks import Widget
from feedhost.problems import FeedhostError, Problem
from feedhost.query.syntax import parse_search
from feedhost.store.readers.read_state import Position
from feedhost.web.arguments import number
from feedhost.web.context import RequestContext
from feedhost.web.snippets import MOST_SEARCHED, Highlighter
from feedhost.web.templating import title_of

PAGE = 40
SEARCH_PAGE = 25
RIVER_PAGE = 12


@dataclass
class Card:
    """An item in a list or open, with what only a page shows of it."""

    item: Item
    source: str
    followed: bool
    unread: bool
    flagged: bool
    title: Markup | None = None  # highlighted
    snippet: Markup | None = None
    widgets: Sequence[Widget] = ()

    @classmethod
    def of(cls, found: UserItem) -> "Card":
        return cls(found.item, found.source, found.followed, found.unread, found.flagged)


@dataclass
class Listing:
    kind: str  # unread, all, flagged, river, feed, folder or search
    title: str
    feed_id: int | None = None
    folder: str | None = None
    unread: int = 0
    cards: list[Card] = field(default_factory=list)
    older: str | None = None  # the address of the next page
    problem: Problem | None = None


def list_items(
    conn: Connection, context: RequestContext, sidebar: Sidebar, kind: str, feed_id: int | None
) -> Listing:
    if kind == "search":
        return _search(conn, context)
    folder = context.args.get("name", "") if kind == "folder" else None
    followed = item_lists.chosen_feeds(sidebar, feed_id, folder)
    if kind == "feed":
        listing = Listing(kind, followed[0].title, feed_id, followed[0].folder)
    else:
        title = folder or {"all": "All items"}.get(kind, kind.capitalize())
        listing = Listing(kind, title, folder=folder)

    user, now, before = context.user, context.now, _position(context.args.get("before", ""))
    size = RIVER_PAGE if kind == "river" else PAGE
    if kind == "flagged":
        page = item_lists.flagged(conn, user, before, size, now)
    else:
        listing.unread = sum(each.unread for each in followed)
        unread = kind in ("unread", "river") or bool(context.args.get("unread"))
        page = item_lists.newest(conn, user, followed, before, size, now, only_unread=unread)
    listing.cards = [Card.of(each) for each in page.items]
    if page.has_more and listing.cards:
        last = listing.cards[-1].item
        listing.older = context.varied(before=f"{last.date}_{last.id}", item=None, keep=None)
    return listing


def _position(text: str) -> Position | None:
    date, _, item_id = text.partition("_")
    if number(date.removeprefix("-")) is None or number(item_id) is None:
        return None
    return int(date), int(item_id)


def _search(conn: Connection, context: RequestContext) -> Listing:
    text = context.args.get("q", "").strip()
    listing = Listing("search", text or "Search")
    start, by_relevance = number(context.args.get("start")) or 0, context.args.get("by") != "date"
    try:
        page = item_lists.search(
            conn, context.user, text, start, SEARCH_PAGE, context.now, by_relevance=by_relevance
        )
    except FeedhostError as error:
        listing.problem = error.problem
        return listing
    listing.cards = [Card.of(each) for each in page.items]
    if page.has_more:
        listing.older = context.varied(start=start + SEARCH_PAGE, item=None, keep=None)
    return listing


def highlight(cards: list[Card], query: str) -> None:
    highlighter = Highlighter(parse_search(query))
    for each in cards:
        entry = each.item.entry
        each.title = highlighter.title(title_of(entry))
        text = html_to_text((entry.content or entry.summary or "")[:MOST_SEARCHED])
        others = [entry.author or "", *entry.tags, *(value for _, value in entry.fields)]
        each.snippet = highlighter.snippet(text, " · ".join(filter(None, others)))
