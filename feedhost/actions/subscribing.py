"""Subscribing, which fetches the feed first so that what it lists now is not announced."""

import re
from collections.abc import Iterable

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.naming import checked_name, make_up_name
from feedhost.actions.probing import Found, find_feed
from feedhost.model import FeedhostError
from feedhost.net.urls import feed_url
from feedhost.polling.recording import record
from feedhost.store import feeds, subscriptions
from feedhost.store.subscriptions import Subscription


class AlreadySubscribed(FeedhostError):
    def __init__(self, subscription: Subscription) -> None:
        super().__init__(f"already subscribed to that feed, as {subscription.name}")
        self.subscription = subscription


def header_lines(headers: Iterable[str]) -> str:
    """Headers as typed, in the form that a feed keeps them."""
    lines = []
    for header in headers:
        name, colon, value = (part.strip() for part in header.partition(":"))
        if not (colon and re.fullmatch(r"[A-Za-z0-9_.-]+", name) and re.fullmatch("[ -~]*", value)):
            raise FeedhostError("a header is one line of ASCII, such as 'X-Api-Key: secret'")
        lines.append(f"{name}: {value}")
    return "\n".join(sorted(lines))


async def subscribe(
    core: Core,
    room: str,
    address: str,
    *,
    trusted: bool,
    name: str | None = None,
    folder: str | None = None,
    headers: str = "",
    most: int | None = None,
) -> Subscription:
    """Return once the subscription is on disk.

    `trusted` says that the operator named the address, and `most` caps the room's subscriptions.
    """
    name = name and checked_name(name)
    await core.store.read(_check, room, feed_url(address), headers, name, most)
    found = await find_feed(core, address, trusted=trusted, headers=headers)
    return await _store(core, room, found, name, folder, most)


async def _store(
    core: Core, room: str, found: Found, name: str | None, folder: str | None, most: int | None
) -> Subscription:
    url, headers, title = found.feed.url, found.feed.headers, found.reading.title
    known = (await core.store.read(feeds.find, [url], headers)).get(url, found.feed)
    poll = await core.fetcher.identify(known, found.fetched, name or make_up_name(title, url, ()))

    def write(conn: Connection) -> Subscription:
        taken = _check(conn, room, url, headers, name, most)
        feed = feeds.ensure(conn, {url: title}, found.feed.trusted, headers)[url]
        # Before the subscription exists, so that only the feed's other rooms hear its news.
        numbered = replace(poll, feed=replace(known, id=feed.id))
        record(conn, [numbered], core.now(), core.config.fetch.interval)
        row = {"room": room, "feed_id": feed.id, "folder": folder}
        subscriptions.add(conn, [row | {"name": name or make_up_name(title, url, taken)}])
        feeds.reconsider(conn, [feed.id], core.now())
        return next(s for s in subscriptions.of_feeds(conn, [feed.id]) if s.room == room)

    return await core.store.write(write)


def _check(
    conn: Connection, room: str, url: str, headers: str, name: str | None, most: int | None
) -> set[str]:
    """Returns the names that are taken."""
    present = subscriptions.in_room(conn, room)
    feed = feeds.find(conn, [url], headers).get(url)
    for each in present:
        if feed and each.feed_id == feed.id:
            raise AlreadySubscribed(each)
    taken = {each.name for each in present}
    if name in taken:
        raise FeedhostError(f"another feed is called {name} already")
    if most is not None and len(present) >= most:
        raise FeedhostError(
            f"the limit of {most} feeds is reached; "
            "unsubscribe from one, or have the operator raise announce.max_subscriptions"
        )
    return taken
