import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from feedhost.config.duration import DAY, HOUR
from feedhost.polling import schedule
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.store.content.feeds import Feed

NOW = 1_800_000_000
# With id 0 there is no jitter.
FEED = Feed(0, "https://a.example/feed", "a.example", primed=True, news_at=NOW, read_at=NOW)


def after(*attempts, feed=FEED, now=NOW):
    for attempt in attempts:
        feed = schedule.advance(feed, attempt, now, 900)
    return feed


@pytest.mark.parametrize(("quiet", "wait"), [(HOUR, 900), (2 * DAY, HOUR), (365 * DAY, 4 * HOUR)])
def test_quiet_feeds_slow_down(quiet, wait):
    assert after(Attempt(), now=NOW + quiet).due_at == NOW + quiet + wait


def test_a_chosen_interval_does_not_slow_down():
    later = NOW + 30 * DAY
    assert after(Attempt(), feed=replace(FEED, interval=600), now=later).due_at == later + 600


def test_errors_back_off_and_one_success_ends_that():
    waits = [
        after(*[Attempt(Problem.quoting("down"))] * count).due_at - NOW for count in (1, 2, 3, 2000)
    ]
    assert waits == [900, 1800, 3600, 6 * HOUR]
    assert (
        after(Attempt(Problem.quoting("down")), Attempt(Problem.quoting("down")), Attempt()).due_at
        == NOW + 900
    )


@given(st.integers(0, 10**6), st.integers(0, 2**31), st.integers(0, 2**31))
def test_a_publisher_is_obeyed_for_up_to_a_day(feed_id, ttl, max_age):
    feed = after(Attempt(fresh_for=max_age), feed=replace(FEED, id=feed_id, ttl=ttl))
    assert min(max(900, ttl, max_age), DAY) <= feed.due_at - NOW <= DAY


@given(st.integers(0, 10**6), st.integers(0, 2**31), st.integers(0, 2**31), st.integers(0, 999))
def test_what_a_room_hears_live_is_on_time(feed_id, ttl, max_age, quiet_days):
    feed, now = replace(FEED, id=feed_id, ttl=ttl, live=True), NOW + quiet_days * DAY
    not_modified = after(Attempt(unmodified=True, fresh_for=max_age), feed=feed, now=now)
    assert 900 <= not_modified.due_at - now <= 990
    assert 900 <= after(Attempt(fresh_for=max_age), feed=feed, now=now).due_at - now <= 990


def test_a_pushed_feed_is_polled_less_until_its_lease_ends():
    def wait(attempt=None, **state):
        return after(attempt or Attempt(), feed=replace(FEED, live=True, **state)).due_at - NOW

    assert wait(pushed_until=NOW + DAY) == 3600
    assert wait(pushed_until=NOW + 1000) == 1000
    assert wait(pushed_until=NOW - 1) == wait() == 900
    assert wait(pushed_until=NOW + DAY, interval=600) == 600


def test_one_rooms_long_interval_does_not_make_another_late():
    feed = replace(FEED, live=True, interval=DAY)
    assert after(Attempt(unmodified=True), feed=feed).due_at == NOW + 900


def test_a_chosen_interval_beats_the_publishers_and_the_rest_are_named():
    cached = Attempt(fresh_for=DAY)
    chosen = after(cached, feed=replace(FEED, interval=600, ttl=DAY))
    assert (chosen.due_at, chosen.slowed_by) == (NOW + 600, None)
    assert after(Attempt()).slowed_by is None
    assert after(cached).slowed_by == "cache-control"
    assert after(Attempt(), feed=replace(FEED, ttl=HOUR)).slowed_by == "ttl"
    assert after(Attempt(), now=NOW + 9 * DAY).slowed_by == "quiet"
    assert (
        after(Attempt(Problem.quoting("down")), Attempt(Problem.quoting("down"))).slowed_by
        == "failures"
    )


def test_each_validator_is_kept_up_on_its_own():
    feed = after(Attempt(etag="1", last_modified="Mon"), Attempt(unmodified=True, etag="2"))
    assert (feed.etag, feed.last_modified) == ("2", "Mon")
    feed = after(
        Attempt(Problem.quoting("down")), Attempt(unmodified=True, last_modified="Tue"), feed=feed
    )
    assert (feed.etag, feed.last_modified) == ("2", "Tue")
    assert after(Attempt(last_modified="Wed"), feed=feed).etag is None


def test_a_server_stuck_on_304_is_asked_outright():
    unmodified = Attempt(unmodified=True)
    assert schedule.is_conditional(after(*[unmodified] * 29), NOW)
    assert not schedule.is_conditional(after(*[unmodified] * 30), NOW)
    assert not schedule.is_conditional(after(*[unmodified] * 3), NOW + 2 * DAY)


def test_a_move_is_adopted_the_third_time_in_a_row():
    moved = Attempt(moved_to="https://b.example/feed")
    assert after(moved, moved, Attempt(), moved, moved).url == FEED.url
    feed = after(moved, moved, moved, feed=replace(FEED, trusted=True, headers="Key: secret"))
    assert (feed.url, feed.host) == ("https://b.example/feed", "b.example")
    assert (feed.trusted, feed.headers) == (False, "")


def test_a_move_to_https_keeps_the_headers():
    plain = replace(FEED, url="http://a.example/feed", headers="Key: secret")
    assert after(*[Attempt(moved_to=FEED.url)] * 3, feed=plain).headers == "Key: secret"
