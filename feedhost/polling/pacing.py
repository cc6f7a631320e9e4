"""Learns how often a host may be asked, from its refusals and its rate-limit headers. Pure."""

import re
from collections.abc import Mapping
from datetime import datetime

from feedhost.config.duration import DAY, HOUR
from feedhost.polling.schedule import EXCUSED_REFUSALS, Allowance, Attempt
from feedhost.store.content.feeds import Feed
from feedhost.store.content.holds import Cause, Hold

FIRST_PACE = 2.0  # seconds
FIRST_PACE_WHEN_TOLD = 0.6  # with Retry-After, which has the host wait too
SLOWEST_PACE = HOUR
QUICKEST_PACE = 0.5  # below this, the host has no pace any more
EASING = 0.98  # after each good answer
FEW_REQUESTS = 10

_NUMBER = r"(\d{1,13}(?:\.\d+)?)"
_FIRST_UNIX_TIME = 10**9  # a smaller reset is a number of seconds


def allowance(headers: Mapping[str, str], now: float) -> Allowance | None:
    """Read `RateLimit`, `RateLimit-Remaining` and their `X-` forms."""
    if combined := headers.get("ratelimit"):
        left = re.search(rf"\br(?:emaining)?={_NUMBER}", combined)
        reset = re.search(rf"\b(?:t|reset)={_NUMBER}", combined)
        return Allowance(float(left[1]), float(reset[1])) if left and reset else None
    for prefix in ("x-ratelimit-", "ratelimit-", "x-rate-limit-"):
        if remaining := headers.get(f"{prefix}remaining"):
            left = re.match(_NUMBER, remaining)
            seconds = _seconds_to(headers.get(f"{prefix}reset", ""), now)
            return Allowance(float(left[1]), seconds) if left and seconds is not None else None
    return None


def asks_to_wait(attempt: Attempt) -> bool:
    few = attempt.allowance is not None and attempt.allowance.requests < FEW_REQUESTS
    return bool(attempt.retry_after) or attempt.throttled or few


def next_hold(hold: Hold | None, feed: Feed, attempt: Attempt, now: float) -> Hold | None:
    """The host's hold after a fetch of one of its feeds, or None if that changes nothing."""
    pace = hold.pace if hold else None
    if attempt.throttled:
        # Requests that were refused together count once, and one feed that always is, not at all.
        if not (hold and hold.forbids(now) and pace) and feed.failures < EXCUSED_REFUSALS:
            first = FIRST_PACE_WHEN_TOLD if attempt.retry_after else FIRST_PACE
            pace = min(
                pace * 2 if pace else first, attempt.retry_after or SLOWEST_PACE, SLOWEST_PACE
            )
    elif pace and not attempt.error:
        pace = pace * EASING if pace * EASING >= QUICKEST_PACE else None

    waits = {Cause.REFUSAL if attempt.throttled else Cause.PACE: pace or 0}
    if (left := attempt.allowance) and left.requests < 1:
        waits[Cause.USED_UP] = left.seconds
    elif left and left.requests < FEW_REQUESTS:
        waits[Cause.RUNNING_LOW] = left.seconds / (left.requests + 1)
        pace = pace or QUICKEST_PACE  # so that requests go one at a time, until there are many
    if attempt.retry_after:
        waits = {Cause.RETRY_AFTER: attempt.retry_after}
    cause = max(waits, key=waits.__getitem__)
    until = now + min(waits[cause], DAY)
    if hold and hold.until > until:
        return Hold(feed.host, hold.until, hold.cause, pace)
    return Hold(feed.host, until, cause, pace) if until > now or (hold and hold.pace) else None


def _seconds_to(reset: str, now: float) -> float | None:
    """Reddit gives seconds, GitHub a Unix time, some others milliseconds, and Mastodon a date."""
    if re.fullmatch(_NUMBER, reset):
        time = float(reset)
        if time < _FIRST_UNIX_TIME:
            return time
        return max((time / 1000 if time > _FIRST_UNIX_TIME * 1000 else time) - now, 0)
    try:
        return max(datetime.fromisoformat(reset).timestamp() - now, 0)
    except (ValueError, OverflowError):
        return None
