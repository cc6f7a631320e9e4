"""Adds thousands of subscriptions at once, by the same rules of sharing as one."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import Connection

from feedhost.actions.mix_following import is_mix_address
from feedhost.actions.setup.addresses import is_fetched
from feedhost.actions.setup.pairing import Pair, subject_of
from feedhost.actions.setup.reading import SetupFile
from feedhost.config import Config
from feedhost.net.urls import is_plugin_feed
from feedhost.problems import FeedhostError, Problem
from feedhost.room import MIX_SCHEME, Room
from feedhost.store.announcing import mix_subscriptions, setup_rows
from feedhost.store.announcing.setup_rows import Columns
from feedhost.store.content import sharing
from feedhost.store.content.sharing import Asker
from feedhost.store.readers import mixes

_NEWCOMER = Room.parse("newcomer/")  # stands for every room that has never left a feed


def add(
    conn: Connection,
    config: Config,
    file: SetupFile,
    every: Sequence[Pair],
    new: Sequence[tuple[Pair, Columns]],
) -> None:
    """A mix gets the very feed that the rooms have, as with `mix add`."""
    ended = setup_rows.ended(conn)
    in_rooms = {pair.feed.key: pair for pair in every if pair.follower.room.is_spoken_to}
    askers, in_mixes = defaultdict(list), []
    for pair, _ in new:
        room, url = pair.follower.room, pair.address.url
        if is_mix_address(url):
            with file.at("feeds", pair.feed.key, "url"):
                pair.feed_id = _mix_feed(conn, room, url, pair.is_trusted)
        elif not room.is_spoken_to and pair.feed.key in in_rooms:
            in_mixes.append(pair)
        else:
            allowed = is_plugin_feed(url) and config.fetch.allows_plugin_feed(url)
            asking = room if room in ended else _NEWCOMER
            askers[Asker(asking, pair.is_trusted, pair.address.headers or "", allowed)].append(pair)
    for asker in sorted(askers, key=lambda each: not each.trusted):
        _find_feeds(conn, file, asker, askers[asker])
    for pair in in_mixes:
        pair.feed_id = in_rooms[pair.feed.key].feed_id
    there, rows = {(pair.follower.room, pair.feed_id) for pair in every if pair.stored}, []
    for pair, columns in new:
        room = pair.follower.room
        if pair.feed_id and (room, pair.feed_id) in there:
            file.note(
                pair.follower.path, Problem("setup.address_twice", {"room": subject_of(room)})
            )
        there.add((room, pair.feed_id))
        was_private = columns["private"] is None and ended.get(room, {}).get(pair.feed_id)
        mark = {"private": True} if was_private else {}
        rows.append(columns | mark | {"room": room, "feed_id": pair.feed_id})
    if not file.has_mistakes:
        setup_rows.add_subscriptions(conn, rows)


def _find_feeds(conn: Connection, file: SetupFile, asker: Asker, pairs: Sequence[Pair]) -> None:
    urls = sorted({pair.address.url for pair in pairs if is_fetched(pair.address.url)})
    found = sharing.ensure(conn, asker, urls) if urls else {}
    for pair in pairs:
        if (url := pair.address.url) not in found:
            with file.at(*pair.follower.path):  # a plugin's feed may be closed to it
                found |= sharing.ensure(conn, asker, [url])
        pair.feed_id = found[url].id if url in found else 0


def _mix_feed(conn: Connection, room: Room, url: str, trusted: bool) -> int:
    name = url.removeprefix(MIX_SCHEME)
    if not room.is_spoken_to:
        raise FeedhostError("digests.mix_for_rooms")
    if not ((mix := mixes.get(conn, name)) and mix_subscriptions.may_follow(mix, trusted)):
        raise FeedhostError("digests.no_mix_to_follow", name=name[:80])
    return mix_subscriptions.ensure_feed(conn, mix)
