"""Rooms that follow a mix.

Such a room has one ordinary subscription, to a feed that stands for the mix and has no items. What
it hears comes from the mix's members, each seen as a subscription with the room's own settings.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import ColumnElement, Connection, bindparam, select

from feedhost.room import MIX_SCHEME, Room, RoomKind
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.rows import among_given, columns
from feedhost.store.readers import mixes
from feedhost.store.readers.mixes import Mix
from feedhost.store.schema.feeds import feeds
from feedhost.store.schema.readers import mixes as mix_table
from feedhost.store.schema.rooms import mix_feeds
from feedhost.store.schema.rooms import subscriptions as subscription_table
from feedhost.store.schema.values import is_on_a_network, room_of_mix

_MIXES = select(mix_feeds.c.feed_id, *columns(mix_table, Mix)).join_from(mix_feeds, mix_table)
_BY_FEED = _MIXES.where(among_given(mix_feeds.c.feed_id))
_BY_NAME = _MIXES.where(mix_feeds.c.mix.in_(bindparam("names")))
_member = subscription_table.alias()
_MEMBERSHIPS = select(_member.c.feed_id).join_from(
    mix_feeds, _member, _member.c.room == room_of_mix(mix_feeds.c.mix)
)
_MEMBERS = _MEMBERSHIPS.where(among_given(mix_feeds.c.feed_id))


def may_follow(mix: Mix, trusted: bool) -> bool:
    """`trusted` is for the operator and the owners, who have no say over a user's private mix."""
    return mix.public or (trusted and mix.user_id is None)


def feed_id_of(conn: Connection, mix: Mix) -> int | None:
    found: int | None = conn.scalar(_BY_NAME, {"names": [mix.name]})
    return found


def ensure_feed(conn: Connection, mix: Mix) -> int:
    """The id of the feed that stands for the mix."""
    if (feed_id := feed_id_of(conn, mix)) is None:
        row = {"key": MIX_SCHEME + mix.uid, "url": MIX_SCHEME + mix.name, "title": mix.title}
        new = feeds.insert().values(host="", headers="", **row).returning(feeds.c.id)
        feed_id = conn.execute(new).scalar_one()
        conn.execute(mix_feeds.insert().values(feed_id=feed_id, mix=mix.name))
    return feed_id


def stand_for_mixes(conn: Connection, feed_ids: Collection[int]) -> bool:
    """Whether any of them does."""
    return conn.scalar(_BY_FEED, {"ids": list(feed_ids)}) is not None


def copy_title(conn: Connection, mix: Mix) -> None:
    conn.execute(feeds.update().where(feeds.c.id == feed_id_of(conn, mix)).values(title=mix.title))


def followers(conn: Connection, mix: Mix) -> list[Subscription]:
    feed_id = feed_id_of(conn, mix)
    return subscriptions.of_feeds(conn, [feed_id]) if feed_id else []


def mix_of(conn: Connection, follower: Subscription) -> Mix | None:
    """None unless the room may read it just now."""
    row = conn.execute(_BY_FEED, {"ids": [follower.feed_id]}).first()
    return mix if row and may_follow(mix := Mix(*row[1:]), follower.trusted) else None


def sources(conn: Connection, followed: Sequence[Subscription]) -> list[Subscription]:
    """Where these get their items: the feeds as they are, and then each mix's members."""
    found = [each for each in followed if not each.is_mix]
    for follower in followed:
        if follower.is_mix and (mix := mix_of(conn, follower)):
            found += _through(conn, mix, [follower], subscriptions.in_room(conn, mix.room))
    return found


def members_in(conn: Connection, room: Room) -> list[Subscription]:
    """Of the mixes that the room follows."""
    return sources(conn, subscriptions.to_mixes(conn, room))


def source(conn: Connection, subscription_id: int, member_id: int | None) -> Subscription | None:
    """Of an outbox row. None if it came through a mix that no longer gives the room that feed."""
    follower = subscriptions.get(conn, subscription_id)
    if member_id is None:
        return follower
    if not (mix := mix_of(conn, follower)):
        return None
    members = [s for s in subscriptions.of_feeds(conn, [member_id]) if s.room == mix.room]
    return next(iter(_through(conn, mix, [follower], members)), None)


def hearing(conn: Connection, feed_ids: Collection[int]) -> list[Subscription]:
    """Each way in which a room that is spoken to gets these feeds. Those through a mix are last."""
    everyone = subscriptions.of_feeds(conn, feed_ids) if feed_ids else []
    found = [each for each in everyone if each.room.is_spoken_to]
    members = defaultdict(list)
    for each in everyone:
        if each.room.kind is RoomKind.MIX:
            members[each.room.name].append(each)
    for feed_id, *row in conn.execute(_BY_NAME, {"names": list(members)}).all() if members else ():
        mix = Mix(*row)
        allowed = [s for s in subscriptions.of_feeds(conn, [feed_id]) if may_follow(mix, s.trusted)]
        found += _through(conn, mix, allowed, members[mix.name])
    return found


def with_members(conn: Connection, feed_ids: Collection[int]) -> set[int]:
    """These feeds, and the members of the mixes that some of them stand for."""
    return {*feed_ids, *conn.scalars(_MEMBERS, {"ids": list(feed_ids)})}


def is_in_followed_mix() -> ColumnElement[bool]:
    """A condition on `feeds`: a room on a network follows a mix that has it."""
    follower = subscription_table.alias()
    heard = select(follower.c.id).where(
        follower.c.feed_id == mix_feeds.c.feed_id, is_on_a_network(follower.c.room)
    )
    # Not correlated with `feeds`, so that it is worked out once and not for each feed.
    return feeds.c.id.in_(_MEMBERSHIPS.where(heard.exists()))


def _through(
    conn: Connection, mix: Mix, followed: Sequence[Subscription], members: Sequence[Subscription]
) -> list[Subscription]:
    """The address stays the mix's, since a mix shows none of its feeds'."""
    marked = mixes.private_to_owner(conn, mix) if mix.user_id and followed else ()
    return [
        replace(
            follower,
            feed_id=member.feed_id,
            name=member.name,
            title=member.title if member.title and "://" not in member.title else None,
            site=None if member.site == member.url else member.site,
            feed_private=member.feed_private or member.feed_id in marked,
            since_item=max(follower.since_item or 0, member.since_item or 0),
            via=follower.name,
            mix_query=mix.query,
        )
        for follower in followed
        for member in members
    ]
