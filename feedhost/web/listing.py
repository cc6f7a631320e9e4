"""A list of items as a page shows it: its title, its items and the links to either side.

The address says which page:

| Argument | Means |
| --- | --- |
| `at=DATE_ID` | It begins at this position; in a search, `at` counts the results before it |
| `before=DATE_ID` | It begins just below this position; in a search, `start` is as `at` |
| `above=DATE_ID` | It ends just above this position |
| `item=ID` | This item is open, and on the page |
| `also=ID.ID` | These stay in the list, although they have been read or unflagged |
"""

from dataclasses import dataclass, field
from urllib.parse import urlencode

from sqlalchemy import Connection

from feedhost.actions import item_lists
from feedhost.actions.item_lists import Page, Place
from feedhost.actions.sidebar import Sidebar
from feedhost.language import N_, _
from feedhost.model import Item
from feedhost.problems import FeedhostError, Problem
from feedhost.store.readers.read_state import Position
from feedhost.web.arguments import number, numbers
from feedhost.web.cards import Card
from feedhost.web.context import RequestContext

PAGE = 40
SEARCH_PAGE = 25
RIVER_PAGE = 12
MOST_KEPT = 40
_TITLES = {
    "unread": N_("Unread"),
    "all": N_("All items"),
    "flagged": N_("Flagged"),
    "river": N_("River"),
}
NO_PLACE = dict.fromkeys(("at", "before", "start", "above", "item", "also", "keep"))


@dataclass
class Listing:
    kind: str  # unread, all, flagged, river, feed, folder or search
    title: str
    feed_id: int | None = None
    folder: str | None = None
    only_unread: bool = False
    view: str = ""  # its address, without a place
    unread: int = 0
    is_all_hidden: bool = False  # by the user's filters
    cards: list[Card] = field(default_factory=list)
    above: int | None = None  # the ids of the items on either side of the page
    below: int | None = None
    newer: str | None = None  # the addresses of the pages on either side
    older: str | None = None
    problem: Problem | None = None

    def address(self, **place: object) -> str:
        given = urlencode({name: value for name, value in place.items() if value})
        return self.view + (given and ("&" if "?" in self.view else "?") + given)

    def fill(self, page: Page) -> None:
        self.cards = [Card.of(each) for each in page.items]
        self.above, self.below = page.above, page.below


def list_items(
    conn: Connection,
    context: RequestContext,
    sidebar: Sidebar,
    kind: str,
    feed_id: int | None,
    opened: Item | None,
) -> Listing:
    view = context.varied("", **NO_PLACE)
    if kind == "search":
        return _search(conn, context, view)
    folder = context.args.get("name", "") if kind == "folder" else None
    followed = item_lists.chosen_feeds(sidebar, feed_id, folder)
    if kind == "feed":
        listing = Listing(kind, followed[0].title, feed_id, followed[0].folder, view=view)
    else:
        title = folder or _(_TITLES[kind])
        listing = Listing(kind, title, folder=folder, view=view)

    user, now, place = context.user, context.now, _place(conn, context, opened)
    size = RIVER_PAGE if kind == "river" else PAGE
    if kind == "flagged":
        listing.fill(item_lists.flagged(conn, user, place, size, now))
    else:
        listing.unread = sum([each.unread for each in followed])
        unread = kind in ("unread", "river") or bool(context.args.get("unread"))
        listing.only_unread = unread
        listing.fill(item_lists.newest(conn, user, followed, place, size, now, only_unread=unread))
        if not (unread or listing.cards):
            listing.is_all_hidden = item_lists.has_items(conn, followed)
    if listing.above and listing.cards:
        listing.newer = listing.address(above=listing.cards[0].at)
    if listing.below and listing.cards:
        listing.older = listing.address(before=listing.cards[-1].at)
    return listing


def _place(conn: Connection, context: RequestContext, opened: Item | None) -> Place:
    ids = numbers(context.args.get("also", ""))[:MOST_KEPT]
    kept = item_lists.visible_items(conn, context.user, ids, context.now) if ids else []
    above = _position(context.args.get("above", ""))
    before = _position(context.args.get("before", ""))
    return Place(
        above or _position(context.args.get("at", "")) or (before and (before[0], before[1] - 1)),
        above is not None,
        (opened.date, opened.id) if opened else None,
        [(each.item.date, each.item.id) for each in kept],
    )


def _position(text: str) -> Position | None:
    date, _, item_id = text.partition("_")
    if number(date.removeprefix("-")) is None or number(item_id) is None:
        return None
    return int(date), int(item_id)


def _search(conn: Connection, context: RequestContext, view: str) -> Listing:
    text = context.args.get("q", "").strip()
    listing = Listing("search", text or _("Search"), view=view)
    start = number(context.args.get("at") or context.args.get("start")) or 0
    by_relevance = context.args.get("by") != "date"
    try:
        page = item_lists.search(
            conn, context.user, text, start, SEARCH_PAGE, context.now, by_relevance=by_relevance
        )
    except FeedhostError as error:
        listing.problem = error.problem
        return listing
    listing.fill(page)
    for rank, card in enumerate(listing.cards, page.start):
        card.at = str(rank)
    if page.above:
        listing.newer = listing.address(start=max(page.start - SEARCH_PAGE, 0))
    if page.below:
        listing.older = listing.address(start=page.start + SEARCH_PAGE)
    return listing
