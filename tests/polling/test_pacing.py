from itertools import pairwise

import pytest
from msgspec.structs import replace

from feedhost.config.duration import DAY
from feedhost.polling import schedule
from feedhost.polling.pacing import allowance, next_hold
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.store.content.feeds import Feed

NOW = 1_800_000_000  # 2027-01-15T08:00:00Z
FEED = Feed(0, "https://a.example/feed", "a.example", primed=True)
REFUSED = Attempt(Problem.quoting("HTTP 429"), throttled=True)


@pytest.mark.parametrize(
    "headers",
    [
        {"x-ratelimit-remaining": "3.0", "x-ratelimit-reset": "60"},
        {"x-ratelimit-remaining": "3", "x-ratelimit-reset": str(NOW + 60)},
        {"x-ratelimit-remaining": "3", "x-ratelimit-reset": f"{NOW + 60}000"},
        {"x-ratelimit-remaining": "3", "x-ratelimit-reset": "2027-01-15T08:01:00.000000Z"},
        {"ratelimit-remaining": "3", "ratelimit-reset": "60"},
        {"ratelimit": "limit=100, remaining=3, reset=60"},
        {"ratelimit": '"default";r=3;t=60'},
    ],
)
def test_rate_limit_headers_spread_the_last_requests(headers):
    attempt = Attempt(allowance=allowance(headers, NOW))
    assert attempt.allowance == (3, 60)
    assert next_hold(None, FEED, attempt, NOW).until == NOW + 15


@pytest.mark.parametrize(
    ("left", "reset", "wait"),
    [
        ("0", "60", 60),
        ("0", "9" * 9, DAY),
        ("99", "60", None),
        ("0", "soon", None),
        ("x", "1", None),
    ],
)
def test_a_limit_holds_only_when_it_is_near(left, reset, wait):
    headers = {"x-ratelimit-remaining": left, "x-ratelimit-reset": reset}
    hold = next_hold(None, FEED, Attempt(allowance=allowance(headers, NOW)), NOW)
    assert (hold and hold.until - NOW) == wait


def test_retry_after_holds_for_a_day_at_most():
    assert next_hold(None, FEED, replace(REFUSED, retry_after=30 * DAY), NOW).until == NOW + DAY


def test_refusals_at_one_moment_count_once_and_a_pace_wears_off():
    first = next_hold(None, FEED, REFUSED, NOW)
    hold = next_hold(first, FEED, REFUSED, NOW)
    assert hold == first
    for _ in range(100):
        hold = next_hold(hold, FEED, Attempt(), hold.until) or hold
    assert hold.pace is None


def simulate(count, answer, days=2):
    """Each feed's times of good fetches, and the number of refusals."""
    feeds = [replace(FEED, id=n, live=True, due_at=NOW) for n in range(count)]
    good, refusals, hold, now = [[] for _ in feeds], 0, None, NOW
    while now < NOW + days * DAY:
        feed = min(feeds, key=lambda each: each.due_at)
        now = max(now + 0.1, feed.due_at, hold.until if hold else 0)
        attempt = Attempt(unmodified=True) if answer(feed, now) else REFUSED
        refusals += attempt.throttled
        good[feed.id] += [now] * (not attempt.throttled)
        hold = next_hold(hold, feed, attempt, now) or hold
        feeds[feed.id] = schedule.advance(feed, attempt, now, 900)
    return good, refusals


@pytest.mark.parametrize(("count", "seconds"), [(5, 60), (12, 60), (40, 6), (30, 120)])
def test_feeds_share_a_host_that_only_says_429(count, seconds):
    last = [0]

    def answer(feed, now):
        allowed, last[0] = now - last[0] >= seconds, now
        return allowed

    good, refusals = simulate(count, answer)
    gaps = [b - a for times in good for a, b in pairwise(times)]
    assert max(gaps) <= 4 * max(1000, 2 * count * seconds)
    assert refusals < len(gaps) / 10


def test_one_feed_that_is_always_refused_does_not_slow_the_rest():
    good, _ = simulate(20, lambda feed, now: feed.id != 0, days=1)
    assert min(map(len, good[1:])) >= DAY / 1000
