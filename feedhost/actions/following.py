"""A web user's own list of feeds. Whoever the user is, their addresses are never trusted."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.defer import DeferredSemaphore, gatherResults

from feedhost.actions import lists
from feedhost.actions.core import Core
from feedhost.actions.subscribing import subscribe
from feedhost.config.duration import MINUTE
from feedhost.formats.text import one_line
from feedhost.model import FeedhostError, FeedRef
from feedhost.net.names import UnknownName
from feedhost.net.urls import host_of, redact
from feedhost.store import feeds, readings, subscriptions
from feedhost.store.feeds import Feed
from feedhost.store.signals import Topic, signal
from feedhost.store.subscriptions import Subscription
from feedhost.store.users import User

MAX_FEEDS = 10_000
LOOKUPS_AT_ONCE = 8
BETWEEN_REFRESHES = MINUTE


def checked_folder(typed: str) -> str | None:
    from feedhost.formats.opml import MAX_FOLDER_LENGTH

    if len(folder := one_line(typed)) > MAX_FOLDER_LENGTH:
        raise FeedhostError(f"a folder's name has at most {MAX_FOLDER_LENGTH} characters")
    return folder or None


async def follow(
    core: Core, user: User, address: str, folder: str, mark_read: bool
) -> Subscription:
    await _check_space(core, user, 1)
    made = await subscribe(core, user.room, address, trusted=False, folder=checked_folder(folder))

    def settle(conn: Connection) -> None:
        subscriptions.change(conn, made.id, announce=False)
        if mark_read:
            readings.mark_all_read(conn, user.id, [made.feed_id], readings.last_item_id(conn))

    await core.store.write(settle)
    return made


async def import_list(core: Core, user: User, refs: Sequence[FeedRef]) -> lists.Imported:
    """Leaves out, with the reason, each address that the guard would refuse."""
    mine = {each.url for each in await core.store.read(subscriptions.in_room, user.room)}
    new = [ref for ref in refs if ref.url not in mine]
    await _check_space(core, user, len(new))
    by_host = {host_of(ref.url) or ref.url: ref.url for ref in new}
    turns = DeferredSemaphore(LOOKUPS_AT_ONCE)
    checks = await gatherResults([turns.run(_refusal, core, url) for url in by_host.values()])
    refusals = dict(zip(by_host, checks, strict=True))

    def write(conn: Connection) -> lists.Imported:
        allowed, skipped = [], []
        for ref in refs:
            refusal = None if ref.url in mine else refusals[host_of(ref.url) or ref.url]
            # A name that is not found today may be tomorrow, and then the guard will judge it.
            if refusal and not isinstance(refusal, UnknownName):
                skipped.append(f"{redact(ref.url)[:200]}: {refusal}")
            else:
                allowed.append(ref)
        before = subscriptions.feed_ids(conn, user.room)
        imported = lists.import_feeds(conn, user.room, allowed, core.now(), trusted=False)
        added = [s for s in subscriptions.in_room(conn, user.room) if s.feed_id not in before]
        for each in added:
            subscriptions.change(conn, each.id, announce=False)
        return replace(imported, skipped=skipped + imported.skipped)

    return await core.store.write(write)


def chosen(conn: Connection, user: User, feed_ids: Collection[int]) -> list[Subscription]:
    found = [each for each in subscriptions.in_room(conn, user.room) if each.feed_id in feed_ids]
    if not found:
        raise FeedhostError("no feed is chosen; tick one or more first")
    return found


def move(conn: Connection, followed: Sequence[Subscription], folder: str) -> None:
    for each in followed:
        subscriptions.change(conn, each.id, folder=checked_folder(folder), other_folders=None)


def set_private(conn: Connection, followed: Sequence[Subscription], on: bool, now: float) -> None:
    for each in followed:
        subscriptions.change(conn, each.id, private=on or None)
    feeds.reconsider(conn, [each.feed_id for each in followed], now)


def refresh(conn: Connection, followed: Sequence[Subscription], now: float) -> list[Feed]:
    """Returns those that will be fetched, which leaves out those fetched a moment ago."""
    states = feeds.get(conn, [each.feed_id for each in followed]).values()
    due = [feed for feed in states if (feed.fetched_at or 0) < now - BETWEEN_REFRESHES]
    feeds.ask(conn, now, [feed.id for feed in due])
    signal(conn, Topic.FEEDS)
    return due


async def _refusal(core: Core, url: str) -> FeedhostError | None:
    try:
        await core.fetcher.client.check(url)
    except FeedhostError as error:
        return error
    return None


async def _check_space(core: Core, user: User, more: int) -> None:
    # Anyone who is identified in chat can have an account, so it gets no more than a room does.
    from_chat = user.identity and not user.admin
    most = core.config.announce.max_subscriptions if from_chat else MAX_FEEDS
    if len(await core.store.read(subscriptions.feed_ids, user.room)) + more > most:
        raise FeedhostError(f"that would pass your limit of {most:,} feeds")
