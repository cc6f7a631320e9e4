"""What one fetch does to a feed's state, and when the next is due. Pure."""

from msgspec import Struct
from msgspec.structs import replace

from feedhost.config.duration import DAY, HOUR
from feedhost.net.urls import host_of, same_origin
from feedhost.store.feeds import Feed

QUIET_DIVISOR = 48  # a feed that has been quiet for two days is fetched hourly
QUIET_CEILING = 16  # times its interval
BACK_OFF_CEILING = 6 * HOUR
MOVES_TO_ADOPT = 3
MOST_UNMODIFIED = 30  # 304s in a row, before the server is asked for the body again


class Attempt(Struct, frozen=True):
    """How a fetch went."""

    error: str | None = None
    gone: bool = False
    retry_after: float | None = None
    fresh_for: float | None = None
    unmodified: bool = False
    etag: str | None = None
    last_modified: str | None = None
    digest: int | None = None
    moved_to: str | None = None


def is_conditional(feed: Feed, now: float) -> bool:
    """False now and then, since some servers answer 304 whatever has changed."""
    stale = feed.unmodified >= 3 and now - (feed.read_at or 0) > DAY
    return feed.primed and not stale and feed.unmodified < MOST_UNMODIFIED


def advance(feed: Feed, attempt: Attempt, now: float, default_interval: float) -> Feed:
    if attempt.error:
        feed = replace(
            feed,
            error=attempt.error,
            failures=feed.failures + 1,
            failing_since=feed.failing_since or now,
        )
    else:
        feed = _follow_move(_keep_validators(feed, attempt, now), attempt.moved_to)
        feed = replace(feed, error=None, failures=0, failing_since=None, reported=False)
    feed = replace(feed, fetched_at=now, fresh_for=attempt.fresh_for)
    return replace(feed, due_at=None if attempt.gone else due_at(feed, now, default_interval))


def due_at(feed: Feed, fetched_at: float, default_interval: float) -> float:
    wait = interval = feed.interval or default_interval
    if feed.failures:
        wait = min(interval * 2 ** min(feed.failures - 1, 6), max(interval, BACK_OFF_CEILING))
    elif feed.interval is None:  # one that somebody chose is kept to
        quiet = (fetched_at - (feed.news_at or fetched_at)) / QUIET_DIVISOR
        wait = max(interval, min(quiet, interval * QUIET_CEILING, DAY))
    wait = max(wait, min(max(feed.ttl or 0, feed.fresh_for or 0), DAY))
    # Feeds that were imported together drift apart.
    return fetched_at + wait + min(wait / 10, max(DAY - wait, 0)) * (feed.id * 0.618 % 1)


def hold_until(attempt: Attempt, now: float) -> float | None:
    """Until when the whole host is left alone."""
    return now + min(attempt.retry_after, DAY) if attempt.retry_after else None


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


def _follow_move(feed: Feed, target: str | None) -> Feed:
    if target is None or target == feed.url:
        return replace(feed, moved_to=None, moves=0)
    moves = feed.moves + 1 if target == feed.moved_to else 1
    if moves < MOVES_TO_ADOPT:
        return replace(feed, moved_to=target, moves=moves)
    upgraded = feed.url.replace("http:", "https:", 1)
    if not (same_origin(feed.url, target) or same_origin(upgraded, target)):
        # The operator's trust and headers were meant for the old place.
        feed = replace(feed, trusted=False, headers="")
    return replace(feed, url=target, host=host_of(target), moved_to=None, moves=0)
