"""How each of a user's feeds is doing."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.task import deferLater

from feedhost.actions import user_feeds
from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.actions.status import held_notice, next_fetch, of_hub
from feedhost.language import _
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, holds, items, leases
from feedhost.store.content.feeds import Feed
from feedhost.store.readers import unread_counts
from feedhost.store.readers.users import User
from feedhost.wording import counted, joined

CHART_DAYS = 30
RETRY_AWAITED, RETRY_CHECKED_EVERY = 20, 0.1  # seconds


class FeedHealth(Struct, frozen=True):
    title: str
    folder: str | None
    other_folders: Sequence[str]
    private: bool
    site: str | None
    feed: Feed
    due: float | None
    why_later: str | None
    activity: list[int]  # items a day, today last
    last_item: int | None  # its date
    hub: str | None = None  # how its WebSub subscription is doing


def of_all(conn: Connection, user: User, now: float, by: str = "") -> list[FeedHealth]:
    """By `title`, by the `newest` item, or else the failing feeds and then the longest silent."""
    followed = [each for each in subscriptions.in_room(conn, user.room) if not each.is_mix]
    found = _health(conn, followed, now)
    found.sort(key=lambda each: each.title.casefold())
    if by == "newest":
        found.sort(key=lambda each: -(each.last_item or 0))
    elif by != "title":
        found.sort(key=lambda each: (not each.feed.error, each.last_item or 0))
    return found


async def retry(core: Core, chosen: Sequence[Subscription]) -> str:
    """Fetch them now, and say how that went."""
    if not (asked := await user_feeds.refresh(core, chosen)):
        return _("That was fetched less than a minute ago.")
    ids = [feed.id for feed in asked]
    for __ in range(round(RETRY_AWAITED / RETRY_CHECKED_EVERY)):
        if not await core.store.read(leases.still_asked, core.now(), ids):
            break
        await deferLater(core.reactor, RETRY_CHECKED_EVERY)
    after = await core.store.read(feeds.get, ids)
    done = [after[f.id] for f in asked if after.get(f.id, f).fetched_at != f.fetched_at]
    failing = [feed for feed in done if feed.error]
    said = []
    if len(chosen) == len(done) == 1:
        if error := done[0].error:
            return _("It is failing: {problem}").format(problem=error.shown())
        return _("Fetched, and it works.")
    if failing:
        said.append(
            counted(
                "Fetched {count} feed: {failing} failing.",
                "Fetched {count} feeds: {failing} failing.",
                len(done),
                failing=len(failing),
            )
        )
    elif done:
        said.append(
            counted(
                "Fetched {count} feed: none failing.",
                "Fetched {count} feeds: none failing.",
                len(done),
            )
        )
    if len(done) < len(asked):
        slow = counted(
            "Still fetching {count} feed.", "Still fetching {count} feeds.", len(asked) - len(done)
        )
        held = await core.store.read(held_notice, asked, core.now())
        said.append(held or slow)
    return joined(said)


def of_feed(conn: Connection, user: User, feed_id: int, now: float) -> FeedHealth:
    followed = [each for each in subscriptions.of_feeds(conn, [feed_id]) if each.room == user.room]
    if not followed:
        raise NotFound("actions.feed_not_followed")
    health = _health(conn, followed, now)[0]
    return replace(health, hub=of_hub(conn, health.feed, now))


def _health(conn: Connection, followed: list[Subscription], now: float) -> list[FeedHealth]:
    states = feeds.get(conn, [each.feed_id for each in followed])
    activity = unread_counts.activity(conn, states.keys(), now, CHART_DAYS)
    held = holds.of_hosts(conn, {feed.host for feed in states.values()})
    last_dates = items.last_dates(conn, states.keys())
    found = []
    for each in followed:
        feed = states[each.feed_id]
        due, why_later = next_fetch(feed, held.get(feed.host))
        found.append(
            FeedHealth(
                title=each.title or each.name,
                folder=each.folder,
                other_folders=each.folders[1:],
                private=bool(each.private),
                site=each.site,
                feed=feed,
                due=due,
                why_later=why_later,
                activity=activity[feed.id],
                last_item=last_dates.get(feed.id),
            )
        )
    return found
