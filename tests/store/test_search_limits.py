"""A search has a size and a time, and waits its turn on threads of its own."""

import threading
from string import ascii_lowercase

import pytest
from pytest_twisted import ensureDeferred
from sqlalchemy import select, text
from twisted.internet import reactor
from twisted.internet.defer import Deferred, gatherResults

from feedhost.actions import mixing, search
from feedhost.model import Entry
from feedhost.problems import FeedhostError
from feedhost.query.syntax import parse_search
from feedhost.room import CONSOLE_ROOM
from feedhost.store.engine.threads import READERS, SEARCHERS, Store
from feedhost.store.engine.time_limit import TimeLimit, TooSlow
from feedhost.store.engine.turns import MAX_WAITING, TooManyWaiting, Turns
from feedhost.store.readers import mixes
from feedhost.store.search import queries
from tests.store.sample import NOW, find, store, subscribe

ALPHABET = " OR ".join(f"{letter}*" for letter in ascii_lowercase)
ENDLESS = text(
    "(WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n FROM up) SELECT min(n) FROM up) = 1"
)


@pytest.mark.parametrize(
    ("query", "limit"),
    [
        (ALPHABET, "16 words that end in"),
        ("a* b* c* d* ee*", "4 of one or two letters"),
        (" ".join(map(str, range(201))), "200 words"),
        ("(" * 11 + "a", "10 deep"),
    ],
    ids=["prefixes", "short prefixes", "words", "depth"],
)
def test_a_search_past_its_size_is_refused(query, limit):
    with pytest.raises(FeedhostError, match=limit):
        search.search(None, CONSOLE_ROOM, query, 10)


def test_a_stored_mix_past_the_limits_still_works_and_can_be_renamed(conn):
    feed = subscribe(conn).feed_id
    ids = store(conn, feed, [Entry(title="Word")])
    mix = mixes.Mix("old", "Old", ALPHABET)
    with pytest.raises(FeedhostError, match="at most 16"):
        mixing.save(conn, mix, {feed: "town"}, NOW)
    mixes.save(conn, mix)
    mixing.save(conn, mixes.Mix("old", "New", ALPHABET), {feed: "town"}, NOW)
    assert find(conn, ALPHABET, mix.room) == ids


def test_the_database_stops_a_search_that_is_out_of_time(database):
    with database.write() as conn:
        ids = store(conn, subscribe(conn).feed_id, [Entry(title="Word")])
    query = parse_search("word")
    for seconds in (0, 0.05):
        with pytest.raises(TooSlow, match="stopped after"), database.read() as conn:
            queries.search(conn, query, None, 9, where=[ENDLESS], time_limit=TimeLimit(seconds))
    with database.read() as conn:
        assert queries.search(conn, query, None, 9, time_limit=TimeLimit(60)) == ids


def test_rooms_take_turns_and_so_do_the_people_in_one():
    turns, running, order = Turns(), [], []

    def ask(person, room):
        async def work():
            order.append(person)
            running.append(done := Deferred())
            await done

        return Deferred.fromCoroutine(turns.take([person, room], work))

    for _ in range(MAX_WAITING):
        ask("eve", "#a")
    refusals = []
    ask("eve", "#a").addErrback(refusals.append)
    ask("ann", "#a")
    ask("bob", "#b")
    assert order == ["eve", "bob"]
    assert refusals[0].check(TooManyWaiting)
    while running:
        running.pop(0).callback(None)
    assert order == ["eve", "bob", "ann"] + ["eve"] * (MAX_WAITING - 1)


@ensureDeferred
async def test_searches_leave_the_readers_free(database):
    threads, release = Store(reactor, database), threading.Event()
    searches = [
        Deferred.fromCoroutine(threads.search([str(asker)], lambda conn: release.wait(30)))
        for asker in range(READERS + SEARCHERS)
    ]
    assert await threads.read(lambda conn: conn.scalar(select(1))) == 1
    release.set()
    assert all(await gatherResults(searches))
    threads.close()
