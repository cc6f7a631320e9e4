"""How many polls PostgreSQL takes a second, from processes that claim and record as daemons do.

They fetch and parse nothing, or two cores would be spent on that.
"""

import itertools
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from urllib.request import urlopen

from msgspec.structs import replace

from benchmarks.report import alone
from feedhost.actions.lists import import_feeds
from feedhost.config.home import Home
from feedhost.formats.feed import parse_feed
from feedhost.model import Document, FeedRef
from feedhost.polling.changes import Arrival, Changes
from feedhost.polling.parsed_feed import prepare
from feedhost.polling.recorder import BATCH
from feedhost.polling.recording import Poll, record
from feedhost.polling.schedule import Attempt
from feedhost.room import Room
from feedhost.store.announcing.stories import Story
from feedhost.store.content import leases
from feedhost.store.engine.database import Database
from tests.servers.postgres import Postgres
from tests.servers.relay import Relay

FEEDS = 5000
SECONDS = 4
ROUND_TRIP = 0.002  # as between two zones of a data centre


def write_capacity(bench):
    (home := Home(bench.scratch / "writers")).make()
    entries = _entries(bench.farm)
    with Postgres(stock=True) as server, Relay(server.port, ROUND_TRIP / 2) as relay:
        subscribe(home, near := server.new_database())
        far = near.replace(f":{server.port}/", f":{relay.port}/")
        for where, url in (("on this machine", near), ("2 ms away", far)):
            for label, changed in (("a tenth", 0.1), ("all", 1)):
                one, two = (polls_a_second(home, url, entries, n, changed, SECONDS) for n in (1, 2))
                alone(f"PostgreSQL {where}, {label} changed: polls stored a second", one, "")
                alone("The same with two writers, against one", two / one, "x")


def _entries(farm):
    documents = (parse_feed(urlopen(url).read(), url) for url in farm.urls[:30])
    return [entry for document in documents for entry in document.entries]


def subscribe(home, url):
    refs = [FeedRef(f"https://host{number}.example/feed") for number in range(FEEDS)]
    with closing(Database(home, url)) as database, database.write() as conn:
        for at in range(50):
            import_feeds(conn, Room.on("net", f"#room{at}"), refs[at::50], 0, trusted=False)


def polls_a_second(home, url, entries, writers, changed, seconds):
    """A `changed` share of the polls bring two of the entries each."""
    start = time.time() + 2
    with ProcessPoolExecutor(writers, multiprocessing.get_context("fork")) as pool:
        running = [
            pool.submit(_write, home, url, entries, f"node{n}", changed, start, seconds)
            for n in range(writers)
        ]
        return sum(each.result() for each in running)


def _write(home, url, entries, node, changed, start, seconds):
    parsed = prepare(Document("A feed", entries=tuple(entries)), ())
    fresh, chance, polled = itertools.cycle(parsed.entries), random.Random(), 0
    parsed = replace(parsed, entries=[])

    def poll(feed):
        if chance.random() >= changed:
            return Poll(feed, Attempt())
        arrivals = [
            Arrival(next(fresh), is_news=True, story=Story(chance.getrandbits(62), None))
            for _ in range(2)
        ]
        return Poll(feed, Attempt(), Changes(parsed, None, arrivals, []))

    with closing(Database(home, url)) as database:
        time.sleep(max(start - time.time(), 0))
        start = time.time()
        while (now := time.time()) < start + seconds:
            with database.write(()) as conn:
                claimed = leases.claim(conn, node, now, float("inf"), BATCH, ()).feeds
            ids, polls = [feed.id for feed in claimed], [poll(feed) for feed in claimed]
            with database.write(ids) as conn:
                leases.still_wanted(conn, ids)
                leases.release(conn, node, ids)
                polled += len(record(conn, polls, now, 900))
    return polled / (time.time() - start)
