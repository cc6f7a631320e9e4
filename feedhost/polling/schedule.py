"""What one fetch does to a feed's state, and when the next is due. Pure."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from feedhost.config.duration import DAY, HOUR
from feedhost.net.urls import host_of, same_origin
from feedhost.problems import Problem
from feedhost.store.content.entry_hashes import address_hash
from feedhost.store.content.feeds import Feed

QUIET_DIVISOR = 48  # a feed that has been quiet for two days is fetched hourly
QUIET_CEILING = 16  # times its interval
PUSHED_FACTOR = 4  # times its interval, while a hub brings its news
BACK_OFF_CEILING = 6 * HOUR
EXCUSED_REFUSALS = 3  # 429s in a row that slow the host, before they slow the feed itself
MOVES_TO_ADOPT = 3
MOST_UNMODIFIED = 30  # 304s in a row, before the server is asked for the body again


class Slowed(StrEnum):
    """What made a wait longer than the feed's interval."""

    FAILURES = "failures"
    QUIET = "quiet"
    TTL = "ttl"
    CACHE_CONTROL = "cache-control"
    PUSHED = "pushed"


class Allowance(NamedTuple):
    """What a server's rate limit has left, and for how long."""

    requests: float
    seconds: float


class Attempt(Struct, frozen=True):
    """How a fetch went."""

    error: Problem | None = None
    gone: bool = False
    retry_after: float | None = None
    throttled: bool = False
    allowance: Allowance | None = None
    hung: bool = False
    fresh_for: float | None = None
    unmodified: bool = False
    etag: str | None = None
    last_modified: str | None = None
    digest: int | None = None
    moved_to: str | None = None
    discovered: bool = False  # `moved_to` is the feed of the site that a list named
    secret_url: str | None = None  # where a redirect led, if the body repeats a secret of it
    internal: bool | None = None  # whether it came from a private address, if that was looked into


def is_conditional(feed: Feed, now: float) -> bool:
    """False now and then, since some servers answer 304 whatever has changed."""
    stale = feed.unmodified >= 3 and now - (feed.read_at or 0) > DAY
    return feed.primed and not (stale or feed.unconditional) and feed.unmodified < MOST_UNMODIFIED


def advance(feed: Feed, attempt: Attempt, now: float, default_interval: float) -> Feed:
    if attempt.error:
        feed = replace(
            feed,
            error=attempt.error,
            failures=feed.failures + 1,
            failing_since=feed.failing_since or now,
        )
    else:
        feed = _follow_move(_keep_validators(feed, attempt, now), attempt)
        feed = replace(
            feed,
            error=None,
            failures=0,
            failing_since=None,
            reported=False,
            unconditional=False,
            internal=feed.internal
            or (feed.internal if attempt.internal is None else attempt.internal),
        )
    feed = replace(feed, fetched_at=now, fresh_for=attempt.fresh_for)
    feed = replace(feed, throttled=attempt.throttled, hung=attempt.hung)
    return replace(feed, due_at=None) if attempt.gone else timed(feed, now, default_interval)


def timed(feed: Feed, fetched_at: float, default_interval: float) -> Feed:
    """The feed with the time of its next fetch."""
    interval = feed.interval or default_interval
    longest: float = DAY
    waits: dict[Slowed | None, float] = {None: interval}
    if feed.live and interval >= default_interval:
        longest = interval = waits[None] = default_interval
    elif feed.interval:  # one that somebody chose wins
        longest = interval
    if feed.failures:
        doublings = feed.failures - (EXCUSED_REFUSALS if feed.throttled else 1)
        longest = BACK_OFF_CEILING
        waits[Slowed.FAILURES] = min(interval * 2 ** min(doublings, 6), longest)
    else:
        quiet = (fetched_at - (feed.news_at or fetched_at)) / QUIET_DIVISOR
        waits[Slowed.CACHE_CONTROL] = min(feed.fresh_for or 0, longest)
        waits[Slowed.TTL] = min(feed.ttl or 0, longest)
        waits[Slowed.QUIET] = min(quiet, interval * QUIET_CEILING, longest)
        if feed.pushed_until and not feed.interval:
            waits[Slowed.PUSHED] = min(
                interval * PUSHED_FACTOR, feed.pushed_until - fetched_at, DAY
            )
    cause = max(waits, key=waits.__getitem__)
    wait = waits[cause]
    # Feeds that were imported together drift apart.
    wait += min(wait / 10, max(DAY - wait, 0)) * (feed.id * 0.618 % 1)
    return replace(feed, due_at=fetched_at + wait, slowed_by=cause)


def needs_report(feed: Feed, now: float) -> bool:
    """Whether its rooms should now hear that it is failing."""
    if feed.failing_since is None or feed.reported:
        return False
    return feed.due_at is None or now - feed.failing_since >= DAY


def _keep_validators(feed: Feed, attempt: Attempt, now: float) -> Feed:
    if attempt.unmodified:
        return replace(
            feed,
            etag=attempt.etag or feed.etag,
            last_modified=attempt.last_modified or feed.last_modified,
            unmodified=feed.unmodified + 1,
        )
    return replace(
        feed,
        etag=attempt.etag,
        last_modified=attempt.last_modified,
        digest=attempt.digest,
        unmodified=0,
        read_at=now,
    )


def _follow_move(feed: Feed, attempt: Attempt) -> Feed:
    target = attempt.moved_to
    if target is None or target == feed.url:
        return replace(feed, moved_to=None, moves=0)
    moves = feed.moves + 1 if target == feed.moved_to else 1
    if moves < MOVES_TO_ADOPT and not attempt.discovered:
        return replace(feed, moved_to=target, moves=moves)
    moved = address_hash(feed.url) != address_hash(target) and not attempt.discovered
    upgraded = feed.url.replace("http:", "https:", 1)
    if not (same_origin(feed.url, target) or same_origin(upgraded, target)):
        # The operator's trust and headers were meant for the old place.
        moved = moved or bool(feed.headers)
        feed = replace(feed, trusted=False, headers="")
    return replace(
        feed, url=target, host=host_of(target), moved=feed.moved or moved, moved_to=None, moves=0
    )
