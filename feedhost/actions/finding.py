"""Searching, and the latest items."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.naming import one_named
from feedhost.model import Item
from feedhost.query.syntax import parse_search
from feedhost.store import items, subscriptions
from feedhost.store.search import search as search_store
from feedhost.store.subscriptions import Subscription


class Hit(Struct, frozen=True):
    item: Item
    source: Subscription


def search(conn: Connection, room: str | None, text: str, limit: int) -> list[int]:
    """Item ids, those that match in their title first. None looks in every room's feeds."""
    followed = subscriptions.feed_ids(conn, None) if room is None else None
    return search_store(conn, parse_search(text), room, limit, by_relevance=True, feed_ids=followed)


def hits(conn: Connection, room: str | None, ids: Sequence[int]) -> list[Hit]:
    return _with_sources(conn, room, items.get(conn, ids))


def latest(conn: Connection, room: str, name: str | None, count: int) -> list[Hit]:
    ids = [one_named(conn, room, name).feed_id] if name else subscriptions.followed(room)
    return _with_sources(conn, room, items.latest(conn, ids, count))


def _with_sources(conn: Connection, room: str | None, found: list[Item]) -> list[Hit]:
    followers = subscriptions.of_feeds(conn, {item.feed_id for item in found})
    sources = {each.feed_id: each for each in followers if room in (None, each.room)}
    return [Hit(item, sources[item.feed_id]) for item in found if item.feed_id in sources]
