"""Items as anyone may see them, in a mix or behind "and 45 more"."""

from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.errors import NotFound
from feedhost.model import Item
from feedhost.net.redaction import Redaction
from feedhost.store.announcing import folds, subscriptions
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


def folded(conn: Connection, token: str, start: int, size: int) -> tuple[Source, list[Post], int]:
    """A page of the items behind "and 45 more", with their source and how many there are."""
    if not (fold := folds.folded_items(conn, token)):
        raise NotFound("actions.fold_gone")
    subscription, ids = fold
    source = source_of(conn, subscriptions.get(conn, subscription).feed_id)
    return source, posts(conn, stored_items.get(conn, ids[start : start + size])), len(ids)


def source_of(conn: Connection, feed_id: int) -> Source:
    feed = feeds.get(conn, [feed_id])[feed_id]
    return _source(feed, feeds.redactions(conn, [feed])[feed_id])


def _source(feed: Feed, redaction: Redaction) -> Source:
    title = feed.title if feed.title and "://" not in feed.title else feed.host
    site = None if feed.site == feed.url else redaction.link(feed.site)
    return Source(redaction.text(title), site)
