from feedhost.store import feeds
from feedhost.store.feeds import LEASE_SECONDS
from tests.store.sample import NOW, subscribe


def claim(conn, node, now=NOW, limit=10, busy=()):
    return {feed.id for feed in feeds.claim(conn, node, now, now, limit, busy)[0]}


def test_a_host_is_with_one_process_at_a_time(conn):
    first, second = (subscribe(conn, name).feed_id for name in ("first", "second"))
    [taken] = claim(conn, "a", limit=1)
    elsewhere = subscribe(conn, "elsewhere", host="other.example").feed_id
    assert claim(conn, "b") == {elsewhere}
    assert claim(conn, "a") == {first, second} - {taken}
    assert claim(conn, "a") == set()
    feeds.release(conn, "a")
    assert claim(conn, "b") == {first, second}


def test_a_lease_runs_out_unless_its_holder_renews_it(conn):
    ids = {subscribe(conn).feed_id}
    assert claim(conn, "a") == ids
    feeds.renew(conn, "a", ids, NOW + 5)
    feeds.renew(conn, "b", ids, NOW + 50)
    feeds.release(conn, "b")
    assert claim(conn, "b", NOW + LEASE_SECONDS) == set()
    assert claim(conn, "b", NOW + 5 + LEASE_SECONDS) == ids


def test_a_lease_from_before_the_clock_was_set_back_does_not_last(conn):
    ids = {subscribe(conn).feed_id}
    assert claim(conn, "a", NOW + 3600) == ids
    assert claim(conn, "b") == ids


def test_held_and_busy_hosts_are_left_alone(conn):
    ids = {subscribe(conn).feed_id}
    assert claim(conn, "a", busy=["town.example"]) == set()
    feeds.hold(conn, "town.example", NOW + 100)
    assert feeds.claim(conn, "a", NOW, NOW, 10, ()) == ([], NOW + 100)
    assert claim(conn, "a", NOW + 100) == ids
