"""Items as anyone may see them, in a mix, a digest or behind "and 45 more"."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import groupby

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.errors import NotFound
from feedhost.model import Item
from feedhost.net.redaction import Redaction
from feedhost.store.announcing import fold_pages
from feedhost.store.content import feeds
from feedhost.store.content import items as stored_items
from feedhost.store.content.feeds import Feed


class Source(Struct, frozen=True):
    """A feed as the public knows it."""

    title: str
    site: str | None


class Post(Struct, frozen=True):
    item: Item
    source: Source


class Folded(Struct, frozen=True):
    groups: list[list[Post]]  # by feed
    total: int  # on all pages, like `feeds`
    feeds: int
    is_digest: bool


def posts(conn: Connection, items: Sequence[Item], private: Collection[int] = ()) -> list[Post]:
    """`private` names feeds to treat as such, besides those that are for everyone."""
    states = feeds.get(conn, {item.feed_id for item in items})
    states |= {id_: replace(states[id_], private=True) for id_ in private if id_ in states}
    redactions = feeds.redactions(conn, states.values())
    sources = {id_: _source(feed, redactions[id_]) for id_, feed in states.items()}
    return [
        Post(replace(item, entry=redactions[item.feed_id].entry(item.entry)), sources[item.feed_id])
        for item in items
    ]


def folded(conn: Connection, token: str, start: int, size: int) -> Folded:
    """A page of the items behind "and 45 more", or of a digest."""
    if not (parts := fold_pages.get(conn, token)):
        raise NotFound("actions.fold_gone")
    by_feed: dict[int, set[int]] = defaultdict(set)
    for part in parts:
        by_feed[part.feed_id].update(part.item_ids)
    ids = [item_id for group in by_feed.values() for item_id in sorted(group)]
    private = {part.feed_id for part in parts if part.private}
    shown = posts(conn, stored_items.get(conn, ids[start : start + size]), private)
    groups = [list(group) for _, group in groupby(shown, lambda post: post.item.feed_id)]
    return Folded(groups, len(ids), len(by_feed), parts[0].digest == token)


def _source(feed: Feed, redaction: Redaction) -> Source:
    title = feed.title if feed.title and "://" not in feed.title else feed.host
    site = None if feed.site == feed.url else redaction.link(feed.site)
    return Source(redaction.text(title), site)
