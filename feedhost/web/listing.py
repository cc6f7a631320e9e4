"""The lists that a user reads: which items each has, and how they stand with that user."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from markupsafe import Markup
from sqlalchemy import Connection
from werkzeug.exceptions import NotFound

from feedhost.actions import finding
from feedhost.formats.html import html_to_text
from feedhost.hosting.registry import Widget
from feedhost.model import FeedhostError, Item
from feedhost.query.syntax import parse_search
from feedhost.store import feeds, items, readings, shelves, subscriptions
from feedhost.store.readings import Position
from feedhost.store.search import WINDOW
from feedhost.store.users import User
from feedhost.web.sidebar import Sidebar
from feedhost.web.snippets import MOST_SEARCHED, Highlighter
from feedhost.web.templating import title_of
from feedhost.web.visit import Visit, number

PAGE = 40
SEARCH_PAGE = 25
RIVER_PAGE = 12


@dataclass
class Card:
    """An item as one user sees it."""

    item: Item
    source: str
    followed: bool
    unread: bool
    flagged: bool
    title: Markup | None = None  # highlighted
    snippet: Markup | None = None
    widgets: Sequence[Widget] = ()


@dataclass
class Listing:
    kind: str  # unread, all, flagged, river, feed, folder or search
    title: str
    feed_id: int | None = None
    folder: str | None = None
    unread: int = 0
    cards: list[Card] = field(default_factory=list)
    older: str | None = None  # the address of the next page
    problem: str | None = None


def cards(conn: Connection, user: User, ids: Sequence[int], now: float) -> list[Card]:
    """Of those among the items that the user may see: their feeds', and those they flagged."""
    found = items.get(conn, ids)
    feed_ids = {item.feed_id for item in found}
    followers = subscriptions.of_feeds(conn, feed_ids)
    sources = {s.feed_id: s.title or s.name for s in followers if s.room == user.room}
    left = feeds.get(conn, feed_ids - sources.keys()) if len(sources) < len(feed_ids) else {}
    states = readings.states(conn, user.id, ids)
    shown = []
    for item in found:
        unread, flagged = states.get(item.id, (False, False))
        if item.feed_id in sources:
            shown.append(Card(item, sources[item.feed_id], True, unread, flagged))
        elif flagged or readings.was_just_unflagged(conn, user.id, item.id, now):
            feed = left[item.feed_id]
            shown.append(Card(item, feed.title or feed.host, False, False, flagged))
    return shown


def card(conn: Connection, user: User, item_id: int, now: float) -> Card:
    if found := cards(conn, user, [item_id], now):
        return found[0]
    raise NotFound("that item is not in your feeds, or is no longer kept")


def list_items(
    conn: Connection, visit: Visit, sidebar: Sidebar, kind: str, feed_id: int | None
) -> Listing:
    if kind == "search":
        return _search(conn, visit)
    user, shelf = visit.user, list(sidebar.feeds.values())
    listing = Listing(kind, {"all": "All items"}.get(kind, kind.capitalize()))
    if kind == "feed":
        if feed_id not in sidebar.feeds:
            raise NotFound("you do not follow that feed")
        shelf = [sidebar.feeds[feed_id]]
        listing = Listing(kind, shelf[0].title, feed_id, shelf[0].folder)
    elif kind == "folder":
        name = visit.args.get("name", "")
        if name not in sidebar.folders:
            raise NotFound("you have no folder of that name")
        shelf, listing = sidebar.folders[name], Listing(kind, name, folder=name)

    size, before = RIVER_PAGE if kind == "river" else PAGE, _position(visit.args.get("before", ""))
    if kind == "flagged":
        ids = readings.newest_flagged(conn, user.id, before, size + 1)
    else:
        listing.unread = sum(each.unread for each in shelf)
        if kind in ("unread", "river") or visit.args.get("unread"):
            ids = shelves.newest_unread(conn, user.id, shelf, before, size + 1)
        else:
            ids = readings.newest(conn, [each.feed_id for each in shelf], before, size + 1)
    listing.cards = cards(conn, user, ids[:size], visit.now)
    if ids[size:] and listing.cards:
        last = listing.cards[-1].item
        listing.older = visit.varied(before=f"{last.date}_{last.id}", item=None, keep=None)
    return listing


def _position(text: str) -> Position | None:
    date, _, item_id = text.partition("_")
    if number(date.removeprefix("-")) is None or number(item_id) is None:
        return None
    return int(date), int(item_id)


def _search(conn: Connection, visit: Visit) -> Listing:
    text = visit.args.get("q", "").strip()
    listing = Listing("search", text or "Search")
    start = min(number(visit.args.get("start")) or 0, WINDOW)
    end = start + SEARCH_PAGE
    try:
        ids = finding.search(
            conn,
            visit.user.room,
            text,
            min(end + 1, WINDOW),
            by_relevance=visit.args.get("by") != "date",
            flagged_by=visit.user.id,
        )
    except FeedhostError as error:
        listing.problem = str(error)
        return listing
    listing.cards = cards(conn, visit.user, ids[start:end], visit.now)
    listing.older = visit.varied(start=end, item=None, keep=None) if ids[end:] else None
    highlighter = Highlighter(parse_search(text))
    for each in listing.cards:
        entry = each.item.entry
        each.title = highlighter.title(title_of(entry))
        text = html_to_text((entry.content or entry.summary or "")[:MOST_SEARCHED])
        others = [entry.author or "", *entry.tags, *(value for _, value in entry.fields)]
        each.snippet = highlighter.snippet(text, " · ".join(filter(None, others)))
    return listing
