"""Subscribing a room to a mix, as `mix:NAME`."""

from sqlalchemy import Connection

from feedhost.actions import resuming
from feedhost.actions.naming import make_up_name
from feedhost.problems import FeedhostError
from feedhost.room import MIX_SCHEME, Room
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import sharing
from feedhost.store.readers import mixes


def is_mix_address(address: str) -> bool:
    return address.lower().startswith(MIX_SCHEME)


def follow(
    conn: Connection,
    room: Room,
    address: str,
    now: float,
    *,
    trusted: bool,
    name: str | None = None,
    most: int | None = None,
) -> tuple[Subscription, bool]:
    """The room's subscription, and whether it is new. `trusted` is for the operator and owners."""
    wanted = address[len(MIX_SCHEME) :].lower()
    if not room.is_spoken_to:
        raise FeedhostError("digests.mix_for_rooms")
    mix = mixes.get(conn, wanted)
    present = subscriptions.in_room(conn, room)
    had = next((each for each in present if each.url == MIX_SCHEME + wanted), None)
    # One answer for both, so that nobody learns the names of private mixes.
    if not (mix and mix_subscriptions.may_follow(mix, trusted)):
        if had:
            return had, False
        raise FeedhostError("digests.no_mix_to_follow", name=wanted[:80])
    if had:
        if trusted and not had.trusted:
            subscriptions.change(conn, had.id, trusted=True)
        return had, False
    taken = {each.name for each in present}
    if name in taken:
        raise FeedhostError("actions.feed_name_taken", name=name)
    if most is not None and len(present) >= most:
        raise FeedhostError("actions.too_many_room_feeds", most=most)
    feed_id, asker = mix_subscriptions.ensure_feed(conn, mix), sharing.Asker(room, trusted)
    if was := resuming.of_feed(conn, room, feed_id, now):
        resuming.resume(conn, asker, was, name or resuming.name_for(was, taken), None, now)
    else:
        name = name or (make_up_name(mix.name, "", taken) if mix.name in taken else mix.name)
        sharing.join(conn, asker, [{"feed_id": feed_id, "name": name}], now)
    return next(s for s in subscriptions.of_feeds(conn, [feed_id]) if s.room == room), True
