"""Gives subscriptions another address, or other headers, with their history.

A feed that is theirs alone changes in place. From one that anybody else has a claim on, they move
to a copy. Either way the feed then holds items of two addresses, so no newcomer shares it, and they
never join a feed that is stored for the new address: see `sharing`.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, literal, select

from feedhost.net.urls import host_of
from feedhost.room import Room
from feedhost.store.content import ended, feeds, history, hubs, sharing
from feedhost.store.content.entry_hashes import NEW_ADDRESS
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.rows import among
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import feeds as table
from feedhost.store.schema.feeds import items, past_addresses
from feedhost.store.schema.media import icons
from feedhost.store.schema.readers import flags, users
from feedhost.store.schema.rooms import subscriptions
from feedhost.store.search import redacted

_its = subscriptions.c
# What is known of a feed's items, as opposed to its address.
_KEPT = ("title", "site", "primed", "oldest", "news_at", "version", "unannounced")
_NEVER_FETCHED = Feed(0, "", "")
_FORGOTTEN = {
    name: getattr(_NEVER_FETCHED, name)
    for name in Feed.__struct_fields__
    if name not in (*_KEPT, "id", "url", "host")
}


class Move(NamedTuple):
    """Some rooms of a feed, and the address, headers and trust that they are to have."""

    feed: Feed
    rooms: Collection[Room]
    to: Feed


def change(conn: Connection, moves: Sequence[Move], now: float, due_at: float) -> list[int]:
    """Returns the id of each one's feed. A file may move thousands, so all go at once."""
    claims = _claims(conn, {each.feed.id for each in moves}, now)
    ids, in_place = [], {}
    for feed, rooms, to in moves:
        state = _state(feed, to, due_at)
        if feed.is_emitted or claims[feed.id].difference(rooms):
            ids.append(_move_to_copy(conn, feed, rooms, state))
        else:
            ids.append(feed.id)
            in_place[feed.id] = state | {"feed": feed.id}
    if in_place:
        conn.execute(table.update().where(table.c.id == bindparam("feed")), [*in_place.values()])
        sharing.forget_followers(conn, in_place)
        hubs.end(conn, in_place, now)
        conn.execute(icons.delete().where(among(icons.c.feed_id, in_place)))
    moved = list(zip(ids, moves, strict=True))
    feeds.remember_addresses(
        conn, [(id_, (m.feed.url, m.feed.headers)) for id_, m in moved if not m.feed.is_emitted]
    )
    redacted.secrets_changed(conn, in_place)
    for trusted in {each.to.trusted for each in moves}:
        set_trusted(conn, [id_ for id_, each in moved if each.to.trusted == trusted], trusted)
    feeds.reconsider(conn, {*ids, *(each.feed.id for each in moves)}, now)
    return ids


def set_trusted(conn: Connection, feed_ids: Collection[int], trusted: bool) -> None:
    theirs = subscriptions.update().where(among(_its.feed_id, feed_ids))
    conn.execute(theirs.values(trusted=trusted))


def _state(feed: Feed, to: Feed, due_at: float) -> dict[str, object]:
    return _FORGOTTEN | {
        "key": sharing.key_of(to.url, to.headers),
        "url": to.url,
        "host": host_of(to.url),
        "headers": to.headers,
        "trusted": to.trusted,
        "exclusive": True,
        "digest": NEW_ADDRESS,
        # A site's address in a list is looked into only until it has been read.
        "read_at": feed.read_at,
        "primed": feed.primed or feed.is_emitted,
        "version": feed.version + 1,
        "due_at": due_at,
    }


def _claims(conn: Connection, ids: Collection[int], now: float) -> dict[int, set[Room | None]]:
    """Who follows each feed or has flagged its items. None is for a claim that no move takes along:
    somebody is free to come back to it, or is copying its items.
    """
    follows = select(_its.feed_id, _its.room).where(among(_its.feed_id, ids))
    flagged = (
        select(items.c.feed_id, users.c.room)
        .join_from(users, flags)
        .join(items)
        .where(among(items.c.feed_id, ids))
        .distinct()
    )
    claims: dict[int, set[Room | None]] = defaultdict(set)
    for feed_id, room in (*conn.execute(follows), *conn.execute(flagged)):
        claims[feed_id].add(room)
    for feed_id in ended.returnable(conn, ids, now) | history.sources(conn):
        claims[feed_id].add(None)
    return claims


def _move_to_copy(
    conn: Connection, feed: Feed, rooms: Collection[Room], state: dict[str, object]
) -> int:
    while history.copy_some(conn, feed.id):  # it may be a copy itself, made a moment ago
        pass
    kept = conn.execute(select(*table.c[_KEPT]).where(table.c.id == feed.id)).one()._asdict()
    new_id: int = conn.execute(table.insert().returning(table.c.id), kept | state).scalar_one()
    past = past_addresses.c
    earlier = select(literal(new_id, Id), past.url, past.headers).where(past.feed_id == feed.id)
    conn.execute(past_addresses.insert().from_select(["feed_id", "url", "headers"], earlier))
    sharing.move(conn, feed, rooms, new_id)
    history.begin(conn, feed.id, new_id)
    return new_id
