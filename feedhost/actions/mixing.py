"""Makes, changes and removes mixes."""

import re
from collections.abc import Mapping

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import lists
from feedhost.actions.naming import make_up_name
from feedhost.problems import FeedhostError
from feedhost.query.syntax import check_mix_query
from feedhost.store.announcing import mix_subscriptions, subscriptions
from feedhost.store.content import sharing
from feedhost.store.readers import mixes
from feedhost.store.readers.mixes import Mix

MAX_NAME_LENGTH = 40
MAX_TITLE_LENGTH = 200
MAX_FEEDS = 1000
MAX_CAP = 500


def checked(mix: Mix, stored_query: str | None = None) -> Mix:
    """A query that was accepted once does not stand in the way of other changes."""
    name, title = mix.name.strip().lower(), " ".join(mix.title.split())
    if not re.fullmatch(rf"[a-z0-9][a-z0-9_-]{{0,{MAX_NAME_LENGTH - 1}}}", name):
        raise FeedhostError("actions.bad_mix_name", most=MAX_NAME_LENGTH)
    if len(title) > MAX_TITLE_LENGTH:
        raise FeedhostError("actions.mix_title_too_long", most=MAX_TITLE_LENGTH)
    if not 1 <= mix.cap <= MAX_CAP:
        raise FeedhostError("actions.bad_mix_cap", most=MAX_CAP)
    query = (mix.query or "").strip() or None
    if query and query != stored_query:
        check_mix_query(query)
    return replace(mix, name=name, title=title or name, query=query)


def checked_change(conn: Connection, mix: Mix, feed_count: int) -> Mix:
    stored = mixes.get(conn, mix.name)
    mix = checked(mix, stored.query if stored else None)
    if not 1 <= feed_count <= MAX_FEEDS:
        raise FeedhostError("actions.mix_feed_count", most=MAX_FEEDS)
    return mix


def save(conn: Connection, mix: Mix, names: Mapping[int, str], now: float) -> Mix:
    """Make or change a mix. `names` has the name of each of its feeds, by id."""
    mix = checked_change(conn, mix, len(names))
    if mix_subscriptions.stand_for_mixes(conn, names):
        raise FeedhostError("digests.mix_for_rooms")
    mixes.save(conn, mix := replace(mix, changed_at=now))
    mix_subscriptions.copy_title(conn, mix)
    present = subscriptions.in_room(conn, mix.room)
    lists.unsubscribe(conn, [each for each in present if each.feed_id not in names], now)
    taken = {each.name for each in present if each.feed_id in names}
    rows: list[dict[str, object]] = []
    for feed_id in sorted(names.keys() - {each.feed_id for each in present}):
        name = names[feed_id]
        taken.add(name := make_up_name(name, "", taken) if name in taken else name)
        rows.append({"feed_id": feed_id, "name": name})
    sharing.join(conn, sharing.Asker(mix.room, trusted=False), rows, now)
    return mix


def existing(conn: Connection, name: str) -> Mix:
    if mix := mixes.get(conn, name.lower()):
        return mix
    raise FeedhostError("actions.no_such_mix", name=name[:80])


def remove(conn: Connection, mix: Mix, now: float) -> None:
    lists.unsubscribe(conn, mix_subscriptions.followers(conn, mix), now)
    lists.unsubscribe(conn, subscriptions.in_room(conn, mix.room), now)
    sharing.forget_room(conn, mix.room)
    mixes.remove(conn, mix.name)
