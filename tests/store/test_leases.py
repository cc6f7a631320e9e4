from feedhost.store.content import holds, leases
from feedhost.store.content.leases import LEASE_SECONDS
from tests.store.sample import NOW, subscribe


def claim(conn, node, now=NOW, limit=10, busy=()):
    return {feed.id for feed in leases.claim(conn, node, now, now, limit, busy)[0]}


def test_a_host_is_with_one_process_at_a_time(conn):
    first, second = (subscribe(conn, name).feed_id for name in ("first", "second"))
    [taken] = claim(conn, "a", limit=1)
    elsewhere = subscribe(conn, "elsewhere", host="other.example").feed_id
    assert claim(conn, "b") == {elsewhere}
    assert claim(conn, "a") == {first, second} - {taken}
    assert claim(conn, "a") == set()
    leases.release(conn, "a")
    assert claim(conn, "b") == {first, second}


def test_a_lease_runs_out_unless_its_holder_renews_it(conn):
    ids = {subscribe(conn).feed_id}
    assert claim(conn, "a") == ids
    leases.renew(conn, "a", ids, NOW + 5)
    leases.renew(conn, "b", ids, NOW + 50)
    leases.release(conn, "b")
    assert claim(conn, "b", NOW + LEASE_SECONDS) == set()
    assert claim(conn, "b", NOW + 5 + LEASE_SECONDS) == ids


def test_a_lease_from_before_the_clock_was_set_back_does_not_last(conn):
    ids = {subscribe(conn).feed_id}
    assert claim(conn, "a", NOW + 3600) == ids
    assert claim(conn, "b") == ids


def test_held_and_busy_hosts_are_left_alone(conn):
    ids = {subscribe(conn).feed_id}
    assert claim(conn, "a", busy=["town.example"]) == set()
    holds.save(conn, holds.Hold("town.example", NOW + 100, holds.Cause.RETRY_AFTER))
    assert leases.claim(conn, "a", NOW, NOW, 10, ()) == ([], NOW + 100, set())
    assert claim(conn, "a", NOW + 100) == ids


def test_a_host_with_a_pace_gives_up_one_feed_at_a_time(conn):
    first, second = (subscribe(conn, name).feed_id for name in ("first", "second"))
    holds.save(conn, holds.Hold("town.example", NOW - 1, holds.Cause.PACE, 5))
    [taken] = claim(conn, "a")
    assert taken in (first, second)
    assert claim(conn, "a") == set()
