"""Pages and searches in a million items, on PostgreSQL with its stock settings."""

import random
from contextlib import closing

import psycopg

from benchmarks.measure import percentile, timed
from benchmarks.programs import Ours
from benchmarks.report import alone
from benchmarks.search_speed import copy_words, search_times
from benchmarks.visitor import PASSWORD, Visitor
from feedhost.config.home import Home
from feedhost.room import CONSOLE_ROOM
from feedhost.store.engine.database import Database
from tests.servers.postgres import Postgres
from tests.servers.process import free_port, is_listening, wait_for

ITEMS = 1_000_000
ASKED = 60


def postgres_store(bench):
    ours, chance = Ours(bench.scratch, bench.farm.urls), random.Random(bench.seed)
    with Postgres(stock=True) as server:
        ours.fh.configure(database=(url := server.new_database()))
        alone("PostgreSQL: cold import, wall", ours.cold().wall)
        ours.fh("user", "add", "admin", "--admin", input=PASSWORD)
        originals, copies = bench.farm.items, (ITEMS - 1) // bench.farm.items
        with psycopg.connect(url, autocommit=True) as conn:
            _copy_items(conn, originals, copies)
            _time_pages(ours.fh, conn, chance)
            copy_words(conn, originals, copies)  # most of the time that this suite takes
        with closing(Database(Home(ours.data), url)) as database:
            found = search_times(database, CONSOLE_ROOM, bench.farm.words(), chance)
        for kind, times in found.items():
            alone(f"Search in them, {kind}, p95", percentile(times, 0.95), most=0.1)


def _time_pages(fh, conn, chance):
    feeds, last = conn.execute("SELECT max(feed_id), max(id) FROM items").fetchone()
    flagged = chance.sample(range(1, last), 500)
    conn.execute("INSERT INTO flags SELECT users.id, unnest(%s) FROM users", [flagged])
    fh.configure(web={"listen": f"127.0.0.1:{(port := free_port())}"}, fetch={"interval": "1d"})
    daemon = fh.start()
    try:
        wait_for(lambda: is_listening(port), "the web server")
        visitor = Visitor(port).log_in()
        first = timed(lambda: visitor.ask("/"))
        alone("PostgreSQL, a million items: the first page after a start", first)
        for label, path in {
            "unread": lambda: "/",
            "all": lambda: "/all",
            "the river": lambda: "/river",
            "a feed": lambda: f"/feed/{chance.randint(1, feeds)}",
            "any item in its list, marking it read": lambda: f"/?item={chance.randint(1, last)}",
            "flagged": lambda: "/flagged",
            "counts": lambda: f"/counts?last={last - 100}&unread=1",
        }.items():
            alone(f"In them, {label}, p95", visitor.p95(path() for _ in range(ASKED)), most=0.03)
    finally:
        daemon.kill()


def _copy_items(conn, originals, copies):
    """Store the items again and again, each time dated later."""
    names = [each.name for each in conn.execute("SELECT * FROM items LIMIT 0").description]
    for shift in range(originals, (copies + 1) * originals, originals):
        changed = {"id": f"id + {shift}", "date": f"date + {shift * 50}"}
        values = ", ".join(changed.get(name, name) for name in names)
        conn.execute(f"INSERT INTO items SELECT {values} FROM items WHERE id <= {originals}")
    conn.execute(f"UPDATE counters SET value = value * {copies + 1} WHERE name = 'items'")
    conn.execute("VACUUM ANALYZE items")  # as autovacuum would have, while they came in
