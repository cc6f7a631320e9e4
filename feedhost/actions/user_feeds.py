"""A web user's own list of feeds. Whoever the user is, their addresses are never trusted."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection
from twisted.internet.defer import DeferredSemaphore, gatherResults

from feedhost.actions import changing, lists, marking
from feedhost.actions.batches import write_in_batches
from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.actions.own_filters import catch_up
from feedhost.actions.subscribing import Subscribed, subscribe_or_resume
from feedhost.actions.subscription_settings import checked_title, count_passing
from feedhost.config.duration import MINUTE
from feedhost.formats.text import one_line
from feedhost.language import _
from feedhost.model import FeedRef
from feedhost.net.names import UnknownName
from feedhost.net.urls import PLUGIN_SCHEME, host_of
from feedhost.problems import FeedhostError, Problem
from feedhost.query.syntax import advice, parse_filter
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription, change_many
from feedhost.store.content import feeds
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.readers import own_filters, read_state, views
from feedhost.store.readers.users import User
from feedhost.wording import full_stop

MAX_FEEDS = 10_000
LOOKUPS_AT_ONCE = 8
IMPORTED_AT_ONCE = 250
BETWEEN_REFRESHES = MINUTE


class OwnSettings(NamedTuple):
    subscription: Subscription
    filter: str | None
    address: changing.Shown
    view: str  # a plugin's, such as the whole article, or empty


def checked_folder(typed: str) -> str | None:
    from feedhost.formats.opml import MAX_FOLDER_LENGTH

    if len(folder := one_line(typed)) > MAX_FOLDER_LENGTH:
        raise FeedhostError("actions.folder_too_long", most=MAX_FOLDER_LENGTH)
    return folder or None


async def follow(
    core: Core, user: User, address: str, folder: str, mark_read: bool, headers: str = ""
) -> Subscribed:
    await check_space(core, user, 1)
    made, resumed = await subscribe_or_resume(
        core,
        user.room,
        address,
        trusted=False,
        folder=checked_folder(folder),
        headers=headers,
        may_resume=user.admin,
    )
    if not resumed:
        await core.store.write(change_many, user.room, [made.feed_id], announce=False)
    if mark_read:
        last = await core.store.read(read_state.last_item_id)
        await marking.mark_all_read(core, user, last, made.feed_id)
    return Subscribed(made, resumed)


async def import_list(core: Core, user: User, refs: Sequence[FeedRef]) -> lists.Imported:
    """Leaves out, with the reason, each address that the guard would refuse."""
    mine = {each.url for each in await core.store.read(subscriptions.in_room, user.room)}
    new = [ref for ref in refs if ref.url not in mine]
    await check_space(core, user, len(new))
    of_plugins = [ref for ref in new if ref.url.lower().startswith(PLUGIN_SCHEME)]
    followed, skipped = await _follow_each(core, user, of_plugins)
    apart = set(of_plugins)
    refs, new = ([ref for ref in some if ref not in apart] for some in (refs, new))
    by_host = {host_of(ref.url) or ref.url: ref.url for ref in new}
    turns = DeferredSemaphore(LOOKUPS_AT_ONCE)
    checks = await gatherResults([turns.run(_refusal, core, url) for url in by_host.values()])
    refusals = dict(zip(by_host, checks, strict=True))

    allowed = []
    for ref in refs:
        refusal = None if ref.url in mine else refusals[host_of(ref.url) or ref.url]
        # A name that is not found today may be tomorrow, and then the guard will judge it.
        if refusal and not isinstance(refusal, UnknownName):
            skipped.append(lists.why_skipped(ref, refusal))
        else:
            allowed.append(ref)

    def write(conn: Connection, batch: Sequence[FeedRef]) -> lists.Imported:
        before = subscriptions.feed_ids(conn, user.room)
        imported = lists.import_feeds(conn, user.room, batch, core.now(), trusted=False)
        change_many(conn, user.room, set(imported.feed_ids.values()) - before, announce=False)
        return imported

    parts = await write_in_batches(core.store, allowed, write, IMPORTED_AT_ONCE)
    added = len(followed) + sum(part.added for part in parts)
    ids = followed | {url: feed_id for part in parts for url, feed_id in part.feed_ids.items()}
    skipped += [reason for part in parts for reason in part.skipped]
    return lists.Imported(added, len(set(ids.values())) - added, skipped, ids)


async def _follow_each(
    core: Core, user: User, refs: Sequence[FeedRef]
) -> tuple[dict[str, int], list[Problem]]:
    """Returns the ids of the feeds that were added, by address, and why others were not."""
    added, skipped = {}, []
    for ref in refs:
        try:
            made = (await follow(core, user, ref.url, ref.folder or "", False)).subscription
            added[ref.url] = made.feed_id
        except StoreError:
            raise
        except FeedhostError as error:
            skipped.append(lists.why_skipped(ref, error))
    return added, skipped


def chosen(conn: Connection, user: User, feed_ids: Collection[int]) -> list[Subscription]:
    found = [each for each in subscriptions.in_room(conn, user.room) if each.feed_id in feed_ids]
    if not found:
        raise FeedhostError("actions.no_feed_chosen")
    return found


async def unsubscribe(core: Core, room: Room, feed_ids: Collection[int]) -> None:
    """`room` is a user's or a mix's."""

    def write(conn: Connection, batch: Sequence[int]) -> None:
        followed = [each for each in subscriptions.of_feeds(conn, batch) if each.room == room]
        lists.unsubscribe(conn, followed, core.now(), by_room=True)

    await write_in_batches(core.store, sorted(feed_ids), write)


def own_settings(conn: Connection, user: User, feed_id: int) -> OwnSettings:
    for each in subscriptions.of_feeds(conn, [feed_id]):
        if each.room == user.room:
            query = own_filters.query_of(conn, user.id, feed_id)
            view = views.feed_choices(conn, user.room, [feed_id]).get(feed_id, "")
            return OwnSettings(each, query, changing.shown(conn, each), view)
    raise NotFound("actions.feed_not_followed")


async def set_own(core: Core, user: User, feed_id: int, title: str, query: str) -> str:
    """The title, and the filter that hides items from this user. Either may be empty."""
    own_title = checked_title(title)
    if query := query.strip():
        parse_filter(query)

    def write(conn: Connection) -> Subscription:
        _retitle(conn, user, feed_id, own_title)
        own_filters.set_query(conn, user.id, feed_id, query or None)
        return own_settings(conn, user, feed_id).subscription

    followed = await core.store.write(write)
    if not query:
        return _("Saved.")
    await catch_up(core, user.id, feed_id)
    passing = await core.store.search([f"user {user.id}"], count_passing, followed, query)
    return _("Saved: {trial}").format(trial=passing) + (advice(query) or full_stop(""))


async def set_title(core: Core, user: User, feed_id: int, title: str) -> None:
    """Empty for the feed's own."""
    await core.store.write(_retitle, user, feed_id, checked_title(title))


def _retitle(conn: Connection, user: User, feed_id: int, title: str | None) -> None:
    followed = own_settings(conn, user, feed_id).subscription
    # The feed's own title, sent back unchanged, goes on following the feed.
    same = title == feeds.get(conn, [feed_id])[feed_id].title
    subscriptions.change(conn, followed.id, title=None if same else title)


async def set_private(core: Core, user: User, feed_ids: Collection[int], on: bool) -> None:
    def write(conn: Connection, batch: Sequence[int]) -> None:
        change_many(conn, user.room, batch, private=on or None)
        feeds.reconsider(conn, batch, core.now())

    await write_in_batches(core.store, sorted(feed_ids), write)


async def refresh(core: Core, followed: Sequence[Subscription]) -> list[Feed]:
    """Returns those that will be fetched, which leaves out those fetched a moment ago."""
    now = core.now()

    def write(conn: Connection, batch: Sequence[Subscription]) -> list[Feed]:
        states = feeds.get(conn, [each.feed_id for each in batch]).values()
        fetched = (feed for feed in states if not feed.is_emitted)
        due = [feed for feed in fetched if (feed.fetched_at or 0) < now - BETWEEN_REFRESHES]
        feeds.ask(conn, now, [feed.id for feed in due])
        signal(conn, Topic.FEEDS)
        return due

    return [feed for due in await write_in_batches(core.store, followed, write) for feed in due]


async def _refusal(core: Core, url: str) -> FeedhostError | None:
    try:
        await core.fetcher.client.check(url)
    except FeedhostError as error:
        return error
    return None


async def check_space(core: Core, user: User, more: int) -> None:
    # Anyone who is identified in chat can have an account, so it gets no more than a room does.
    from_chat = user.is_from_chat and not user.admin
    most = core.config.announce.max_subscriptions if from_chat else MAX_FEEDS
    if len(await core.store.read(subscriptions.feed_ids, user.room)) + more > most:
        raise FeedhostError("actions.too_many_user_feeds", most=most)
