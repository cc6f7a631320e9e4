import heapq

from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from feedhost.polling.hosts import HostQueues
from feedhost.store.content.feeds import Feed


def feed(number, host="a.example"):
    return Feed(number, f"https://{host}/{number}", host)


def sweep(feeds, seconds_of, per_host=4):
    """When each feed's fetch ended, how many requests were made, and the most at once."""
    queues, running, ended, now, requests, most = HostQueues(), [], {}, 0.0, 0, 0
    for each in feeds:
        queues.add(each, per_host)
    while queues.hosts:
        while queues.ready:
            taken = queues.take(now)
            heapq.heappush(running, (now + seconds_of(taken), taken.id, taken))
            requests += 1
        most = max(most, len(running))
        now = min(running[0][0], now + 0.25)
        while running and running[0][0] <= now:
            *_, done = heapq.heappop(running)
            queues.done(done, now, answered=seconds_of(done) < 60)
            ended[done.id] = now
        for late in queues.overdue(now):
            running = [each for each in running if each[1] != late.id]
            heapq.heapify(running)
            assert queues.done(late, now, answered=False)
            queues.add(replace(late, hung=True), per_host)
    return ended, requests, most


def test_feeds_that_hang_leave_the_healthy_most_of_the_turns():
    def seconds_of(each):
        return 0.05 if each.id % 100 else 60

    feeds = [feed(n) for n in range(1, 2001)]
    ended, requests, most = sweep(feeds, seconds_of)
    assert max(at for number, at in ended.items() if number % 100) < 45  # 25 with none hanging
    assert (len(ended), most) == (2000, 4) and requests <= 2020

    known = [replace(each, hung=not each.id % 100) for each in feeds]
    ended, requests, _ = sweep(known, seconds_of)
    assert max(at for number, at in ended.items() if number % 100) < 34
    assert requests == 2000


def test_a_host_that_is_slow_for_all_is_asked_once_for_each():
    ended, requests, _ = sweep([feed(n) for n in range(40)], lambda each: 4)
    assert (max(ended.values()), requests) == (40, 40)


def test_a_host_that_hangs_for_all_is_not_hammered():
    _, requests, _ = sweep([feed(n) for n in range(200)], lambda each: 60)
    assert requests < 240


@given(st.lists(st.sampled_from([0.01, 0.3, 3, 60]), max_size=30), st.integers(1, 8))
def test_every_feed_is_fetched_within_the_limit(seconds, per_host):
    feeds = [feed(n) for n in range(len(seconds))]
    ended, _, most = sweep(feeds, lambda each: seconds[each.id], per_host)
    assert len(ended) == len(feeds) and most <= per_host


def test_awaited_feeds_go_first_and_in_the_order_in_which_they_became_ready():
    queues = HostQueues()
    queues.add(feed(9, "quiet.example"), 1)
    for number, host in enumerate("aabc"):
        queues.add(replace(feed(number, f"{host}.example"), live=True), 1)
    queues.done(queues.take(0), 1, answered=True)
    assert [queues.take(1).id for _ in range(queues.ready)] == [2, 3, 1, 9]


def test_withdrawing_a_host_leaves_what_is_under_way():
    queues = HostQueues()
    for each in (*map(feed, range(6)), feed(9, "b.example")):
        queues.add(each, 2)
    first = queues.take(0)
    assert [each.id for each in queues.withdraw("a.example")] == [1, 2, 3, 4, 5]
    queues.done(first, 1, answered=True)
    assert (queues.hosts, queues.take(1).id, queues.ready) == (["b.example"], 9, 0)
