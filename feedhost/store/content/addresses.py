"""Gives subscriptions another address, or other headers, with their history.

A feed that is theirs alone changes in place. From one that anybody else has a claim on, they move
to a copy. Either way the feed then holds items of two addresses, so no newcomer shares it, and they
never join a feed that is stored for the new address: see `sharing`.
"""

from collections.abc import Collection

from sqlalchemy import Connection, literal, select

from feedhost.net.urls import host_of
from feedhost.room import Room
from feedhost.store.content import ended, feeds, history, hubs, sharing
from feedhost.store.content.entry_hashes import NEW_ADDRESS
from feedhost.store.content.feeds import Feed
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import feeds as table
from feedhost.store.schema.feeds import items, past_addresses
from feedhost.store.schema.media import icons
from feedhost.store.schema.readers import flags, users
from feedhost.store.schema.rooms import subscriptions

_its = subscriptions.c
# What is known of a feed's items, as opposed to its address.
_KEPT = ("title", "site", "primed", "oldest", "news_at", "version", "unannounced")
_NEVER_FETCHED = Feed(0, "", "")
_FORGOTTEN = {
    name: getattr(_NEVER_FETCHED, name)
    for name in Feed.__struct_fields__
    if name not in (*_KEPT, "id", "url", "host")
}


def change(
    conn: Connection,
    feed: Feed,
    rooms: Collection[Room],
    to: Feed,
    now: float,
    due_at: float,
) -> int:
    """Move these rooms to the address, headers and trust of `to`. Returns their feed's id."""
    state = _FORGOTTEN | {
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
    if _is_theirs_alone(conn, feed, rooms, now):
        feed_id = feed.id
        conn.execute(table.update().where(table.c.id == feed_id), state)
        sharing.forget_followers(conn, feed_id)
        hubs.end(conn, feed_id, now)
        conn.execute(icons.delete().where(icons.c.feed_id == feed_id))
    else:
        feed_id = _move_to_copy(conn, feed, rooms, state)
    if not feed.is_emitted:
        feeds.remember_address(conn, feed_id, (feed.url, feed.headers))
    feeds.reconsider(conn, {feed.id, feed_id}, now)
    return feed_id


def set_trusted(conn: Connection, feed_id: int, trusted: bool) -> None:
    conn.execute(subscriptions.update().where(_its.feed_id == feed_id).values(trusted=trusted))


def _is_theirs_alone(conn: Connection, feed: Feed, rooms: Collection[Room], now: float) -> bool:
    """Others may follow it, be free to come back, have flagged its items or be copying them."""
    follows = select(_its.id).where(_its.feed_id == feed.id, _its.room.not_in(rooms))
    flagged = (
        select(users.c.id)
        .join_from(users, flags)
        .join(items)
        .where(items.c.feed_id == feed.id, users.c.room.not_in(rooms))
    )
    return not (
        feed.is_emitted
        or conn.scalar(select(follows.exists() | flagged.exists()))
        or ended.can_return(conn, feed.id, now)
        or history.is_source(conn, feed.id)
    )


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
