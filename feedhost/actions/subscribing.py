"""Subscribing, which fetches the feed first so that what it lists now is not announced."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import mix_following, plugin_feeds, resuming
from feedhost.actions.core import Core
from feedhost.actions.discovery import Found, find_feed
from feedhost.actions.naming import checked_name, make_up_name
from feedhost.net.redaction import Redaction
from feedhost.net.urls import feed_url, is_plugin_feed
from feedhost.polling.deciding import decide
from feedhost.polling.recording import Poll, in_parts, record, reschedule
from feedhost.problems import FeedhostError, Problem
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import ended, feeds, sharing
from feedhost.store.content.feeds import Feed
from feedhost.store.content.sharing import Asker


class AlreadySubscribed(FeedhostError):
    def __init__(self, subscription: Subscription) -> None:
        super().__init__(Problem("actions.already_subscribed", {"name": subscription.name}))
        self.subscription = subscription


def header_lines(headers: Iterable[str]) -> str:
    """Headers as typed, in the form that a feed keeps them."""
    lines = []
    for header in headers:
        name, colon, value = (part.strip() for part in header.partition(":"))
        if not (colon and re.fullmatch(r"[A-Za-z0-9_.-]+", name) and re.fullmatch("[ -~]*", value)):
            raise FeedhostError("actions.bad_header")
        lines.append(f"{name}: {value}")
    return "\n".join(sorted(lines))


class Subscribed(NamedTuple):
    subscription: Subscription
    resumed: bool  # it had been ended lately, and is back as it was


async def subscribe(core: Core, room: Room, address: str, **options: Any) -> Subscription:
    """As `subscribe_or_resume`, for a caller that need not know which it was."""
    return (await subscribe_or_resume(core, room, address, **options)).subscription


async def subscribe_or_resume(
    core: Core,
    room: Room,
    address: str,
    *,
    trusted: bool,
    name: str | None = None,
    folder: str | None = None,
    headers: str = "",
    most: int | None = None,
    by_owner: bool = False,
    may_resume: bool = False,
) -> Subscribed:
    """Return once the subscription is on disk. `address` may be the name of one that was ended.

    `trusted` says that the operator named the address, and `most` caps the room's subscriptions.
    An owner in chat counts as the operator for a plugin's feed, but not for a private address.
    They can bring back what the operator removed, and so can anyone with `may_resume`.
    """
    name = name and checked_name(name)
    asker, may_resume = Asker(room, trusted, headers, allowed=True), may_resume or by_owner

    def resume(conn: Connection) -> Subscribed | None:
        if not (was := resuming.find(conn, asker, address, core.now(), may_resume)):
            return None
        feed = feeds.get(conn, [was.feed_id])[was.feed_id]
        if feed.is_emitted and not (was.trusted or core.config.fetch.allows_plugin_feed(feed.url)):
            return None
        taken = _check_room(subscriptions.in_room(conn, room), name, most)
        as_before = replace(asker, trusted=was.trusted or (trusted and feed.trusted))
        return _join(conn, as_before, feed, None, name, taken, folder, core)

    had_it = await core.store.read(resuming.find, asker, address, core.now(), may_resume)
    if had_it and mix_following.is_mix_address(had_it.url):
        address, by_owner = had_it.url, by_owner or had_it.trusted
    if mix_following.is_mix_address(address):
        if headers:
            raise FeedhostError("digests.not_for_a_mix", what="header")
        return await core.store.write(
            _follow_mix, room, address, core.now(), trusted or by_owner, name, most
        )
    if had_it and (resumed := await core.store.write(resume)):
        await core.poller.refresh([resumed.subscription.feed_id])
        return resumed
    if is_plugin_feed(url := feed_url(address)):
        if headers:
            raise FeedhostError("polling.plugin_feed_not_fetched", what="header")
        await plugin_feeds.check(core, url, trusted or by_owner)
        asker = Asker(room, trusted or by_owner, allowed=core.config.fetch.allows_plugin_feed(url))

        def write(conn: Connection) -> Subscribed:
            taken = _check(conn, asker, url, name, most)
            feed = sharing.ensure(conn, asker, [url])[url]
            return _join(conn, asker, feed, None, name, taken, folder, core)

        return await core.store.write(write)
    await core.store.read(_check, Asker(room, trusted, headers), url, name, most)
    found = await find_feed(core, address, trusted=trusted, headers=headers)
    return await _store(core, room, found, name, folder, most)


def _follow_mix(
    conn: Connection,
    room: Room,
    address: str,
    now: float,
    trusted: bool,
    name: str | None,
    most: int | None,
) -> Subscribed:
    lately = {each.feed_id for each in ended.in_room(conn, room, now)}
    made, is_new = mix_following.follow(
        conn, room, address, now, trusted=trusted, name=name, most=most
    )
    if not is_new:
        raise AlreadySubscribed(made)
    return Subscribed(made, made.feed_id in lately)


async def _store(
    core: Core, room: Room, found: Found, name: str | None, folder: str | None, most: int | None
) -> Subscribed:
    url, title, attempt = found.feed.url, found.parsed.title, found.fetched.attempt
    asker = Asker(room, found.feed.trusted, found.feed.headers)
    addresses = [(url, asker.headers), (attempt.secret_url or url, "")]
    title = title and Redaction(addresses).text(title)  # the name is made from it
    stored = await core.store.read(sharing.find, asker, [url], attempt.moved_to)
    known = stored.get(url, found.feed)
    plugin_name = name or make_up_name(title, url, ())
    *parts, poll = in_parts(
        await decide(core.reactor, core.store, core.plugins, known, found.fetched, plugin_name)
    )

    def store_part(conn: Connection, part: Poll) -> Feed:
        feed = sharing.ensure(conn, asker, [url], attempt.moved_to)[url]
        if known.id in (0, feed.id):
            numbered = replace(part, feed=replace(part.feed, id=feed.id))
            record(conn, [numbered], core.now(), core.config.fetch.interval)
        if part.partial and not known.id:
            feeds.reconsider(conn, [feed.id], core.now())  # so that it expires if we get no further
        return feed

    def write(conn: Connection) -> Subscribed:
        taken = _check(conn, asker, url, name, most)
        # Before the subscription exists, so that only the feed's other rooms hear its news.
        feed = store_part(conn, poll)
        return _join(conn, asker, feed, title, name, taken, folder, core)

    for part in parts:
        await core.store.write(store_part, part)
    return await core.store.write(write)


def _join(
    conn: Connection,
    asker: Asker,
    feed: Feed,
    title: str | None,
    name: str | None,
    taken: Collection[str],
    folder: str | None,
    core: Core,
) -> Subscribed:
    now = core.now()
    if was := resuming.of_feed(conn, asker.room, feed.id, now):
        name = name or resuming.name_for(was, taken)
        resuming.resume(conn, asker, was, name, folder, now)
    else:
        name = name or make_up_name(title, feed.url, taken)
        sharing.join(conn, asker, [{"feed_id": feed.id, "name": name, "folder": folder}], now)
    reschedule(conn, feeds.get(conn, [feed.id]).values(), now, core.config.fetch.interval)
    return Subscribed(subscriptions.by_name(conn, asker.room, name)[0], was is not None)


def _check(
    conn: Connection, asker: Asker, url: str, name: str | None, most: int | None
) -> set[str]:
    """Returns the names that are taken."""
    present = subscriptions.in_room(conn, asker.room)
    feed = sharing.find(conn, asker, [url]).get(url)
    for each in present:
        if feed and each.feed_id == feed.id:
            raise AlreadySubscribed(each)
    return _check_room(present, name, most)


def _check_room(present: Sequence[Subscription], name: str | None, most: int | None) -> set[str]:
    taken = {each.name for each in present}
    if name in taken:
        raise FeedhostError("actions.feed_name_taken", name=name)
    if most is not None and len(present) >= most:
        raise FeedhostError("actions.too_many_room_feeds", most=most)
    return taken
