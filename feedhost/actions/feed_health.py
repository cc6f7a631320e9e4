"""How each of a user's feeds is doing."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.errors import NotFound
from feedhost.actions.status import next_fetch, of_hub
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds, holds
from feedhost.store.content.feeds import Feed
from feedhost.store.readers import unread_counts
from feedhost.store.readers.users import User

CHART_DAYS = 30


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
    hub: str | None = None  # how its WebSub subscription is doing


def of_all(conn: Connection, user: User, now: float) -> list[FeedHealth]:
    """The failing feeds first."""
    followed = subscriptions.in_room(conn, user.room)
    followed.sort(key=lambda each: (not each.error, (each.title or each.name).casefold()))
    return _health(conn, followed, now)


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
            )
        )
    return found
