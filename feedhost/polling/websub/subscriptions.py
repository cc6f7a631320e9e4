"""What each event does to a subscription at a hub. Each function runs inside a transaction."""

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.config.duration import DAY, HOUR, MINUTE
from feedhost.polling.recording import reschedule
from feedhost.polling.websub.discovery import is_safe_for_secret
from feedhost.problems import Problem
from feedhost.store.content import feeds, hubs
from feedhost.store.content.hubs import HubSubscription
from feedhost.store.engine.signals import Topic, signal

LEASE = 10 * DAY  # what we ask for, and the longest that we rely on
RENEW_AFTER = 0.8  # of a lease
FIRST_RETRY, LONGEST_RETRY = MINUTE, DAY
LEAVING_SECONDS = HOUR  # for the hub to verify that we want to leave
BETWEEN_POLLS = 10  # seconds, for those that pushes give a reason for
AT_ONCE = 100  # rows in a transaction


def is_up_to_date(conn: Connection, callback_base: str | None, now: float) -> bool:
    """This reads every feed."""
    return not (
        (callback_base and hubs.missing(conn, 1))
        or hubs.unwanted(conn, callback_base, 1)
        or hubs.to_poll(conn, now, 1)
    )


def update(conn: Connection, callback_base: str | None, now: float, interval: float) -> None:
    """Begin and end some of the subscriptions that call for it, and ask for polls that are due."""
    for each in hubs.unwanted(conn, callback_base, AT_ONCE):
        # To unsubscribe would name a private feed once more. Its next push gets a 410.
        if each.expires_at is None or hubs.has_become_private(conn, each.feed_id):
            hubs.remove(conn, each.token)
        else:
            hubs.change(conn, each.token, leaving=True, requests=0, due_at=now)
        _rely_on_pushes(conn, each.feed_id, None, now, interval)
    if callback_base:
        for feed in hubs.missing(conn, AT_ONCE):
            hubs.add(conn, feed, callback_base, is_safe_for_secret(feed.url, feed.hub), now)
    for each in hubs.to_poll(conn, now, AT_ONCE):
        _poll_now(conn, each, now)


def requesting(conn: Connection, tokens: list[str], now: float) -> list[HubSubscription]:
    """Those to send a request for. The next try is planned first, in case no answer comes."""
    found = []
    for each in filter(None, (hubs.get(conn, token) for token in tokens)):
        if (each.leaving and each.requests) or hubs.has_become_private(conn, each.feed_id):
            hubs.remove(conn, each.token)
            continue
        wait = min(FIRST_RETRY * 2 ** min(each.requests, 20), LONGEST_RETRY)
        due_at = now + (LEAVING_SECONDS if each.leaving else wait)
        silent = Problem("websub.not_verified") if each.requests else None
        hubs.change(conn, each.token, due_at=due_at, requests=each.requests + 1, error=silent)
        found.append(each)
    return found


def request_failed(conn: Connection, token: str, error: Problem, not_before: float) -> None:
    # Some hubs verify before they answer, and then the answer no longer matters.
    if (found := hubs.get(conn, token)) and found.requests:
        hubs.change(conn, token, error=error, due_at=max(found.due_at, not_before))


def verified(
    conn: Connection, each: HubSubscription, lease: float, now: float, interval: float
) -> None:
    lease = min(lease, LEASE)
    due_at = now + max(lease * RENEW_AFTER, 1)
    hubs.change(conn, each.token, expires_at=now + lease, due_at=due_at, requests=0, error=None)
    _rely_on_pushes(conn, each.feed_id, now + lease, now, interval)
    signal(conn, Topic.FEEDS)


def denied(
    conn: Connection, each: HubSubscription, why: Problem, now: float, interval: float
) -> None:
    hubs.change(conn, each.token, expires_at=None, due_at=now + DAY, requests=0, error=why)
    _rely_on_pushes(conn, each.feed_id, None, now, interval)


def poll_soon(conn: Connection, each: HubSubscription, now: float) -> None:
    if 0 <= now - (last := each.polled_at or 0) < BETWEEN_POLLS:
        hubs.change(conn, each.token, poll_at=last + BETWEEN_POLLS)
        signal(conn, Topic.FEEDS)
    else:
        _poll_now(conn, each, now)


def _poll_now(conn: Connection, each: HubSubscription, now: float) -> None:
    hubs.change(conn, each.token, poll_at=None, polled_at=now)
    feeds.ask(conn, now, [each.feed_id])
    signal(conn, Topic.FEEDS)


def _rely_on_pushes(
    conn: Connection, feed_id: int, until: float | None, now: float, interval: float
) -> None:
    """Only for a feed that does already: it takes a push with news to begin."""
    if (feed := feeds.get(conn, [feed_id])[feed_id]).pushed_until:
        feeds.save(conn, [(feed, changed := replace(feed, pushed_until=until))])
        reschedule(conn, [changed], now, interval)
