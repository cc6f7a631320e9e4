"""A web user's mixes: whose each is, how many they may have, and which feeds may go in."""

from collections.abc import Collection

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import mixing, user_feeds
from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.problems import FeedhostError
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.readers import mixes
from feedhost.store.readers.mixes import Mix
from feedhost.store.readers.users import User

MAX_MIXES = 100  # for each user


def is_owner(user: User | None, mix: Mix) -> bool:
    """Those made on the command line are the admins'."""
    return user is not None and (mix.user_id == user.id or (mix.user_id is None and user.admin))


def owned(conn: Connection, user: User, name: str) -> Mix:
    mix = mixes.get(conn, name)
    if not (mix and is_owner(user, mix)):
        raise NotFound("actions.not_your_mix")
    return mix


def choices(conn: Connection, user: User, mix: Mix | None) -> list[Subscription]:
    """The user's own feeds, and those that the mix has already."""
    rooms = [mix.room, user.room] if mix else [user.room]
    found = {
        s.feed_id: s for room in rooms for s in subscriptions.in_room(conn, room) if not s.is_mix
    }
    return sorted(found.values(), key=lambda each: (each.title or each.name).casefold())


def readable(conn: Connection, user: User | None, name: str) -> Mix:
    mix = mixes.get(conn, name.lower())
    if not (mix and (mix.public or is_owner(user, mix))):
        raise NotFound("actions.no_public_mix")
    return mix


def with_feed_counts(conn: Connection, user: User) -> list[tuple[Mix, int]]:
    mine = [mix for mix in mixes.every(conn) if is_owner(user, mix)]
    return [(mix, len(subscriptions.feed_ids(conn, mix.room))) for mix in mine]


async def save(core: Core, user: User, mix: Mix, feed_ids: Collection[int], *, new: bool) -> Mix:
    mix = replace(mix, user_id=user.id)

    def check(conn: Connection) -> tuple[dict[int, str], set[int]]:
        """Returns the names of the feeds that the mix will have, and the feeds that it loses."""
        before = None if new else owned(conn, user, mix.name)
        if new and mixes.get(conn, mixing.checked(mix).name):
            raise FeedhostError("actions.mix_name_taken")
        if new and len(mixes.of_reader(conn, user.room)) >= MAX_MIXES:
            raise FeedhostError("actions.too_many_mixes", most=MAX_MIXES)
        names = {s.feed_id: s.name for s in choices(conn, user, before) if s.feed_id in feed_ids}
        mixing.checked_change(conn, mix, len(names))
        return names, subscriptions.feed_ids(conn, mix.room) - names.keys() if before else set()

    # Feeds leave first, so that a mix that is being made public never shows them.
    _, leaving = await core.store.read(check)
    await user_feeds.unsubscribe(core, mix.room, leaving)
    return await core.store.write(lambda conn: mixing.save(conn, mix, check(conn)[0], core.now()))


async def remove(core: Core, user: User, name: str) -> Mix:
    mix = await core.store.read(owned, user, name)
    feed_ids = await core.store.read(subscriptions.feed_ids, mix.room)
    await user_feeds.unsubscribe(core, mix.room, feed_ids)
    await core.store.write(lambda conn: mixing.remove(conn, owned(conn, user, name), core.now()))
    return mix
