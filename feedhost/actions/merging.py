"""A mix's items: newest first, each story once, and no feed over its cap.

An item gets an id that names the mix which first published it, and keeps it through every other
mix. So a mix drops its own items when they come back, and mixes that follow each other settle.
"""

from collections import Counter
from collections.abc import Hashable

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.public import Post, posts
from feedhost.actions.search import SEARCH_SECONDS
from feedhost.model import Item
from feedhost.query.syntax import parse_search
from feedhost.query.tree import FromFeed
from feedhost.store.announcing import subscriptions
from feedhost.store.content import feeds, history, items
from feedhost.store.content.entry_hashes import address_hash
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.readers import mixes, read_state
from feedhost.store.readers.mixes import Mix
from feedhost.store.readers.read_state import Stretch
from feedhost.store.search.queries import search

MAX_ITEMS = 500
SPARE_ITEMS = 100  # of each feed, looked at in case its newest are duplicates
SECONDS_PER_FEED = 0.01  # on top of a search's time, since each feed is searched by itself
_ID_PREFIX = "urn:feedhost:"


def merge(conn: Connection, mix: Mix) -> list[Post]:
    sites = {
        feed.id: feed.site
        for feed in feeds.get(conn, subscriptions.feed_ids(conn, mix.room)).values()
    }
    own = f"{mix_id(mix)}:"
    candidates = mixes.newest_first(conn, _candidates(conn, mix, set(sites)))
    loaded: dict[int, Item] = {}
    # A copy gives way only to one that is shown. That makes room for others, which may be copies.
    while True:
        chosen = _within_caps(candidates, mix.cap)
        loaded |= {item.id: item for item in items.get(conn, set(chosen) - loaded.keys())}
        hidden = {id_ for id_ in chosen if (loaded[id_].entry.id or "").startswith(own)}
        hidden |= _later_copies([loaded[id_] for id_ in chosen if id_ not in hidden], sites)
        if not hidden:
            break
        candidates = [pair for pair in candidates if pair[0] not in hidden]
    ids = history.published_ids(conn, chosen)
    shown = (loaded[id_] for id_ in chosen)
    named = [
        item if _is_from_a_mix(item) else _with_id(item, f"{own}{ids[item.id]}") for item in shown
    ]
    return posts(conn, named, mixes.private_to_owner(conn, mix))


def mix_id(mix: Mix) -> str:
    return _ID_PREFIX + mix.uid


def _candidates(conn: Connection, mix: Mix, feed_ids: set[int]) -> list[int]:
    most = mix.cap + SPARE_ITEMS
    if mix.query:
        query = parse_search(mix.query)
        limit = TimeLimit(SEARCH_SECONDS + SECONDS_PER_FEED * len(feed_ids))
        # Only `feed:` needs the room, whose feeds would be listed again for every search.
        room = mix.room if any(isinstance(term, FromFeed) for term, _ in query.terms()) else None
        each = (
            search(conn, query, room, most, feed_ids=[feed], time_limit=limit) for feed in feed_ids
        )
        return [item_id for ids in each for item_id in ids]
    newest = (read_state.newest(conn, [feed], Stretch(None, most)) for feed in feed_ids)
    return [item_id for found in newest for _, item_id in found]


def _within_caps(candidates: list[tuple[int, int]], cap: int) -> list[int]:
    taken: Counter[int] = Counter()
    chosen = []
    for item_id, feed_id in candidates:
        taken[feed_id] += 1
        if taken[feed_id] <= cap:
            chosen.append(item_id)
            if len(chosen) == MAX_ITEMS:
                break
    return chosen


def _later_copies(shown: list[Item], sites: dict[int, str | None]) -> set[int]:
    """The items whose story another feed had first."""
    first: dict[Hashable, int] = {}
    later = set()
    for item in sorted(shown, key=lambda item: item.id):
        keys = _story_keys(item, sites[item.feed_id])
        if any(first.get(key, item.feed_id) != item.feed_id for key in keys):
            later.add(item.id)
        else:
            first |= dict.fromkeys(keys, item.feed_id)
    return later


def _story_keys(item: Item, site: str | None) -> list[Hashable]:
    """What would be the same in another feed's copy."""
    entry = item.entry
    link = address_hash(entry.link)
    keys = (
        link if link != address_hash(site) else None,
        entry.id if _is_from_a_mix(item) else None,
        (entry.title, item.date) if entry.title and not entry.link else None,
    )
    return [key for key in keys if key is not None]


def _is_from_a_mix(item: Item) -> bool:
    return (item.entry.id or "").startswith(_ID_PREFIX)


def _with_id(item: Item, id_: str) -> Item:
    return replace(item, entry=replace(item.entry, id=id_))
