"""A mix's items: newest first, each story once, and no feed over its cap.

An item gets an id that names the mix which first published it, and keeps it through every other
mix. So a mix drops its own items when they come back, and mixes that follow each other settle.
"""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.discretion import Discretion, Source
from feedhost.model import Item
from feedhost.query.syntax import parse_search
from feedhost.store import feeds, items, mixes, readings, subscriptions
from feedhost.store.marks import address_mark
from feedhost.store.mixes import Mix
from feedhost.store.rows import chunks
from feedhost.store.search import search

MAX_ITEMS = 500
SPARE_ITEMS = 100  # of each feed, looked at in case its newest are duplicates
_ID_PREFIX = "urn:feedhost:"


class Post(Struct, frozen=True):
    """An item made fit for anyone to see."""

    item: Item
    source: Source


def merge(conn: Connection, mix: Mix) -> list[Post]:
    sources = feeds.get(conn, subscriptions.feed_ids(conn, mix.room))
    discretions = {feed_id: Discretion(feed) for feed_id, feed in sources.items()}
    own = f"{mix_id(mix)}:"
    posts: list[Post] = []
    taken: Counter[int] = Counter()
    unlinked: dict[tuple[str | None, int], int] = {}
    candidates = _candidates(conn, mix, set(sources))
    matching = candidates if mix.query else None
    for chunk in chunks(mixes.newest_first(conn, candidates), MAX_ITEMS):
        found = items.get(conn, (item for item, feed in chunk if taken[feed] < mix.cap))
        if not found:
            continue
        marks = {item.id: _marks(item, sources[item.feed_id].site) for item in found}
        links, guids = ({pair[side] for pair in marks.values()} for side in (0, 1))
        first = mixes.first_tellings(conn, sources.keys(), links - {0}, guids - {0}, matching)
        for item in found:
            feed, entry = item.feed_id, item.entry
            tellers = {first.get(mark, feed) for mark in marks[item.id]}
            if entry.title and not entry.link:
                tellers.add(unlinked.setdefault((entry.title, item.date), feed))
            if tellers == {feed} and taken[feed] < mix.cap and not (entry.id or "").startswith(own):
                taken[feed] += 1
                public_id = entry.id if marks[item.id][1] else f"{own}{item.id}"
                public = discretions[feed].entry(replace(entry, id=public_id))
                posts.append(Post(replace(item, entry=public), discretions[feed].source))
        if len(posts) >= MAX_ITEMS:
            break
    return posts[:MAX_ITEMS]


def mix_id(mix: Mix) -> str:
    return _ID_PREFIX + mix.uid


def _candidates(conn: Connection, mix: Mix, feed_ids: set[int]) -> list[int]:
    most = mix.cap + SPARE_ITEMS
    if mix.query:
        query = parse_search(mix.query)
        each = (search(conn, query, mix.room, most, feed_ids=[feed]) for feed in feed_ids)
    else:
        each = (readings.newest(conn, [feed], None, most) for feed in feed_ids)
    return [item_id for ids in each for item_id in ids]


def _marks(item: Item, site: str | None) -> tuple[int, int]:
    """Of its link and of its id, where those would be the same in another feed; or else 0."""
    entry = item.entry
    link = address_mark(entry.link)
    from_a_mix = (entry.id or "").startswith(_ID_PREFIX)
    return (link != address_mark(site) and link) or 0, (from_a_mix and address_mark(entry.id)) or 0
