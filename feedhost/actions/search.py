"""Searching, and the latest items."""

from collections.abc import Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.naming import one_named
from feedhost.delivery.redaction import RoomView
from feedhost.model import Item
from feedhost.query.syntax import check_search_size, parse_search
from feedhost.room import Room
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import items
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.schema.feeds import items as item_table
from feedhost.store.search.queries import newest_of
from feedhost.store.search.queries import search as search_store

SEARCH_SECONDS = 3


class Hit(Struct, frozen=True):
    item: Item
    source: Subscription


def search(
    conn: Connection,
    room: Room | None,
    text: str,
    limit: int,
    *,
    by_relevance: bool = True,
    flagged_by: int | None = None,
    seconds: float | None = None,
) -> list[int]:
    """Item ids, within the limits of size and time. None looks in every room's feeds.

    In the daemon, run this through `Store.search`.
    """
    query = parse_search(text)
    check_search_size(query)
    time_limit = TimeLimit(seconds or SEARCH_SECONDS)
    return search_store(
        conn,
        query,
        room,
        limit,
        by_relevance=by_relevance,
        where=[item_table.c.feed_id.in_(subscriptions.followed(None))] if room is None else [],
        flagged_by=flagged_by,
        with_mixes=flagged_by is None,  # the web reader shows none
        time_limit=time_limit,
    )


def hits(conn: Connection, room: Room | None, ids: Sequence[int]) -> list[Hit]:
    return _with_sources(conn, room, items.get(conn, ids))


def latest(conn: Connection, room: Room, name: str | None, count: int) -> list[Hit]:
    if not (name or subscriptions.to_mixes(conn, room)):  # then no subscription need be read
        return as_the_room_sees(conn, _with_sources(conn, room, items.latest_in(conn, room, count)))
    followed = [one_named(conn, room, name)] if name else subscriptions.in_room(conn, room)
    return as_the_room_sees(conn, newest(conn, followed, count))


def newest(conn: Connection, followed: Sequence[Subscription], count: int) -> list[Hit]:
    """The latest items of some of one room's subscriptions."""
    sources = mix_subscriptions.sources(conn, followed)
    by_feed = {each.feed_id: each for each in reversed(sources)}
    if any(each.mix_query for each in sources):
        ids = newest_of(conn, sources, count, TimeLimit(SEARCH_SECONDS))
        found = items.get(conn, ids)
    else:
        found = items.latest(conn, by_feed, count)
    return [Hit(item, by_feed[item.feed_id]) for item in found]


def _with_sources(conn: Connection, room: Room | None, found: list[Item]) -> list[Hit]:
    feed_ids = {item.feed_id for item in found}
    if room and room.is_spoken_to:
        followers = mix_subscriptions.hearing(conn, feed_ids)[::-1]
    else:
        followers = subscriptions.of_feeds(conn, feed_ids)
    sources = {each.feed_id: each for each in followers if room in (None, each.room)}
    return [Hit(item, sources[item.feed_id]) for item in found if item.feed_id in sources]


def as_the_room_sees(conn: Connection, hits: Sequence[Hit]) -> list[Hit]:
    views = [RoomView(conn, hit.source) for hit in hits]
    return [Hit(view.item(hit.item), view.source) for hit, view in zip(hits, views, strict=True)]
