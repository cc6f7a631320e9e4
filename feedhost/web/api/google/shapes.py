"""Items as the Google Reader API's JSON and Atom have them."""

from collections.abc import Mapping

from msgspec import Raw, Struct, json
from msgspec.structs import replace

from feedhost.actions.app_items import AppItem
from feedhost.formats.direction import direction
from feedhost.formats.syndication import Article, Category
from feedhost.store.readers.app_feeds import AppFeed
from feedhost.web.api.google.identifiers import LABEL, STATE, long_item_id
from feedhost.web.api.presenting import Presented

_ATOM_SCHEME = "http://www.google.com/reader/"
# By whether the item is unread, and whether it is flagged.
_STATES = {
    (unread, flagged): ("reading-list", "fresh" if unread else "read", *["starred"] * flagged)
    for unread in (False, True)
    for flagged in (False, True)
}
_STATE_TAGS = {key: tuple(STATE + each for each in states) for key, states in _STATES.items()}


class _Text(Struct, gc=False):
    direction: str
    content: Raw


class _Link(Struct, omit_defaults=True, gc=False):
    href: str
    type: str | None = None


class _Origin(Struct, rename="camel", gc=False):
    stream_id: str
    title: str
    html_url: str


class ItemJson(Struct, rename="camel", gc=False):
    id: str
    categories: tuple[str, ...]
    title: str
    # Apps send these two back as `ot` and `ts`, so both say when it was stored.
    crawl_time_msec: str
    timestamp_usec: str
    published: int
    updated: int
    author: str
    alternate: tuple[_Link, ...]
    canonical: tuple[_Link, ...]
    summary: _Text
    content: _Text
    origin: _Origin
    enclosure: list[dict[str, str | None]]


def item_json(
    feeds: Mapping[int, AppFeed], file_key: str, shown: AppItem, presented: Presented
) -> ItemJson:
    item, entry, feed = shown.item, shown.item.entry, feeds.get(shown.item.feed_id)
    text, files = _Text(direction(presented.title), presented.html), presented.enclosures
    categories = _STATE_TAGS[shown.unread, shown.flagged]
    if feed and feed.folder:
        categories += tuple(LABEL + folder for folder in feed.folders)
    return ItemJson(
        id=long_item_id(item.id),
        categories=categories,
        title=presented.title,
        crawl_time_msec=f"{item.found}000",
        timestamp_usec=f"{item.found}000000",
        published=item.date,
        updated=item.edited or item.date,
        author=entry.author or "",
        alternate=(_Link(entry.link, "text/html"),) if entry.link else (),
        canonical=(_Link(entry.link),) if entry.link else (),
        summary=text,
        content=text,
        origin=_Origin(f"feed/{item.feed_id}", shown.source, (feed and feed.site) or ""),
        enclosure=[{file_key: each.url, "type": each.type} for each in files] if files else [],
    )


def article(feeds: Mapping[int, AppFeed], shown: AppItem, presented: Presented) -> Article:
    item, states = shown.item, _STATES[shown.unread, shown.flagged]
    return Article(
        replace(item.entry, id=long_item_id(item.id), enclosures=presented.enclosures),
        presented.title,
        json.decode(presented.html),
        item.date,
        item.edited or item.date,
        shown.source,
        feeds[item.feed_id].site if item.feed_id in feeds else None,
        [Category(STATE + state, _ATOM_SCHEME, state) for state in states],
    )
