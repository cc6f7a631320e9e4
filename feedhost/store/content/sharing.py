"""Who may share a stored feed, and with it every item that the feed has ever had.

Only those who could have fetched the items themselves:

1. Whoever gives the address and headers that the feed has always had.
2. After a move, whoever gives the first address and is led from there to the present one, and
   whoever followed the feed before. Knowing the new address proves nothing about the old items.
3. A feed that was read from a private address is only for subscriptions that the operator made.
4. So is a plugin's feed, unless the operator has opened it to others and it is not private.
5. A feed whose followers changed its address or headers is for them alone.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, select

from feedhost.net.urls import host_of, is_plugin_feed, same_origin
from feedhost.problems import FeedhostError
from feedhost.room import Room, RoomKind
from feedhost.store.announcing import fates
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import ended, feeds, plugin_feeds
from feedhost.store.content.feeds import FEED, Feed
from feedhost.store.engine.rows import among, among_given, chunks, upsert
from feedhost.store.engine.side_by_side import take_turn
from feedhost.store.moving import moved_feeds
from feedhost.store.schema.feeds import feeds as table
from feedhost.store.schema.readers import mixes, users
from feedhost.store.schema.rooms import past_subscriptions, subscriptions
from feedhost.store.schema.values import is_mix, is_user, room_of_mix

_its, _past = subscriptions.c, past_subscriptions.c
_NOBODY = Room.parse("")
_UNTRUSTED = select(_its.feed_id, _its.room).where(
    among_given(_its.feed_id), ~_its.trusted, ~is_mix(_its.room)
)


class Asker(Struct, frozen=True):
    room: Room
    trusted: bool  # the operator named the address
    headers: str = ""
    allowed: bool = False  # it names a plugin's feed that the operator has opened to others


def find(
    conn: Connection, asker: Asker, urls: Collection[str], leads_to: str | None = None
) -> dict[str, Feed]:
    """The stored feed that the asker has, or may share, for each URL.

    `leads_to` is where a fetch of the URL was just redirected to for good.
    """
    found: dict[str, Feed] = {}
    follows = select(_its.id).where(_its.feed_id == table.c.id, _its.room == asker.room).exists()
    followed = select(_past.room).where(_past.feed_id == table.c.id, _past.room == asker.room)
    candidates = select(table.c.key, follows, followed.exists(), *FEED).order_by(table.c.id)
    for chunk in chunks(urls):
        by_key = {key_of(url, asker.headers): url for url in chunk}
        wanted = set(chunk)
        here = table.c.url.in_(chunk) & (table.c.headers == asker.headers)
        rows = conn.execute(candidates.where(table.c.key.in_(by_key) | here)).all()
        for key, now, before, *row in sorted(rows, key=lambda row: (not row[1], not row[2])):
            feed, first = Feed(*row), by_key.get(key)
            at = feed.url if feed.url in wanted and feed.headers == asker.headers else None
            for url in filter(None, (first, at)):
                arrives = feed.url in (url, leads_to) and (before or url == first)
                proven = (arrives or not feed.moved) and (before or not feed.exclusive)
                if now or (proven and may_reach(asker, feed)):
                    found.setdefault(url, feed)
    return found


def ensure(
    conn: Connection, asker: Asker, urls: Collection[str], leads_to: str | None = None
) -> dict[str, Feed]:
    """As `find`, with a new feed wherever that finds none."""
    known = find(conn, asker, urls, leads_to)
    if asker.trusted:
        named = [feed.id for url, feed in known.items() if same_origin(url, feed.url)]
        conn.execute(table.update().where(among(table.c.id, named)).values(trusted=True))
        mine = _its.room == asker.room, among(_its.feed_id, named)
        conn.execute(subscriptions.update().where(*mine).values(trusted=True))
    new = []
    for url in (each for each in dict.fromkeys(urls) if each not in known):
        if not is_plugin_feed(url):
            new.append({"key": key_of(url, asker.headers), "url": url, "host": host_of(url)})
        elif not may_reach(asker, plugin_feeds.ensure(conn, url)):
            raise FeedhostError("polling.plugin_feed_closed", url=url)
    if new:
        conn.execute(table.insert().values(headers=asker.headers, trusted=asker.trusted), new)
    return find(conn, asker, urls, leads_to)


def join(conn: Connection, asker: Asker, rows: Sequence[dict[str, object]], now: float) -> None:
    """Add subscriptions. One that was marked private when it ended is so again."""
    if not rows:
        return
    ids = [feed_id for row in rows if isinstance(feed_id := row["feed_id"], int)]
    mine = _past.room == asker.room, among(_past.feed_id, ids)
    past = past_subscriptions.delete().where(*mine).returning(_past.feed_id, _past.private)
    private = {row.feed_id: row.private for row in conn.execute(past)}
    ended.forget(conn, asker.room, ids)
    conn.execute(
        subscriptions.insert().values(room=asker.room, trusted=asker.trusted),
        [row | {"private": private.get(row["feed_id"])} for row in rows],
    )
    feeds.reconsider(conn, ids, now)


def leave(
    conn: Connection, followed: Sequence[Subscription], now: float, by_room: bool = False
) -> None:
    fates.note_leaving(conn, followed, now)
    ended.add(conn, followed, now, by_room)
    for each in followed:
        conn.execute(subscriptions.delete().where(_its.id == each.id))
        upsert(conn, past_subscriptions, feed_id=each.feed_id, room=each.room, private=each.private)
    feeds.reconsider(conn, {each.feed_id for each in followed}, now)


def move(conn: Connection, feed: Feed, rooms: Collection[Room], new_id: int) -> None:
    """Both feeds have the same items, so what was marked private stays so in both."""
    theirs = subscriptions.update().where(_its.feed_id == feed.id, _its.room.in_(rooms))
    moved = conn.execute(theirs.values(feed_id=new_id).returning(_its.room, _its.private)).all()
    for room, private in moved:
        upsert(conn, past_subscriptions, feed_id=feed.id, room=room, private=private)
    if feed.private:
        upsert(conn, past_subscriptions, feed_id=new_id, room=_NOBODY, private=True)
    moved_feeds.follow_subscriptions(conn, feed.id, new_id)


def forget_followers(conn: Connection, feed_ids: Collection[int]) -> None:
    """Those who have left these feeds cannot come back. What they marked private stays so."""
    _forget(conn, among(_past.feed_id, feed_ids))


def forget_room(conn: Connection, room: Room) -> None:
    """Whoever gets this name next has followed nothing. What was marked private stays so."""
    ended.forget(conn, room)
    _forget(conn, _past.room == room)


def _forget(conn: Connection, which: ColumnElement[bool]) -> None:
    past = past_subscriptions.delete().where(which).returning(*_past["feed_id", "room", "private"])
    for feed_id, room, private in conn.execute(past).all():
        if private and room.kind is not RoomKind.USER:
            upsert(conn, past_subscriptions, feed_id=feed_id, room=_NOBODY, private=True)


def forget_private_marks(conn: Connection, feed_id: int) -> None:
    """Of those who no longer follow the feed, and so cannot take theirs back."""
    past = past_subscriptions.update().where(_past.feed_id == feed_id, ~is_user(_past.room))
    conn.execute(past.values(private=None))


def split_off_untrusted(conn: Connection, internal: Sequence[Feed], now: float) -> list[int]:
    """These are the operator's alone. All others get new feeds, whose ids are returned."""
    by_id, strangers = {feed.id: feed for feed in internal}, defaultdict(list)
    for feed_id, room in conn.execute(_UNTRUSTED, {"ids": list(by_id)}) if by_id else ():
        strangers[feed_id].append(room)
    return [_split_off(conn, by_id[feed_id], rooms, now) for feed_id, rooms in strangers.items()]


def _split_off(conn: Connection, feed: Feed, rooms: list[Room], now: float) -> int:
    take_turn(conn)
    of_feed = _its.feed_id == feed.id
    theirs = (
        select(room_of_mix(mixes.c.name)).join_from(mixes, users).where(users.c.room.in_(rooms))
    )
    row = {"key": key_of(feed.url, feed.headers), "url": feed.url, "host": feed.host}
    new = table.insert().values(headers=feed.headers, **row).returning(table.c.id)
    new_id: int = conn.execute(new).scalar_one()
    moving = subscriptions.update().where(of_feed, _its.room.in_(rooms) | _its.room.in_(theirs))
    conn.execute(moving.values(feed_id=new_id))
    moved_feeds.follow_subscriptions(conn, feed.id, new_id)
    feeds.reconsider(conn, [feed.id, new_id], now)
    return new_id


def key_of(url: str, headers: str) -> str:
    # Headers may hold a token, so whoever lacks them must not share the feed.
    return hashlib.sha256(f"{url}\n{headers}".encode()).hexdigest()[:32]


def may_reach(asker: Asker, feed: Feed) -> bool:
    if feed.is_emitted:  # an untrusted one is what was split off, and gets no items
        return feed.trusted and (asker.trusted or (asker.allowed and not feed.internal))
    unjudged = feed.internal is None and feed.trusted and feed.version > 0
    return asker.trusted or not (feed.internal or unjudged)
