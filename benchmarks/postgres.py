"""Pages and searches in a million items, on PostgreSQL with its stock settings."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg

from benchmarks.measure import timed
from benchmarks.programs import Ours
from benchmarks.report import alone
from benchmarks.search_speed import draw_queries, time_searches
from benchmarks.visitor import PASSWORD, Visitor
from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.search.tsvector import SEGMENT
from tests.servers.postgres import Postgres
from tests.servers.process import free_port, is_listening, wait_for

ITEMS = 1_000_000
ASKED = 60

_WHILE_COPYING = {"fsync": "off", "full_page_writes": "off", "max_wal_size": "4GB"}


def postgres_store(bench):
    ours, chance = Ours(bench.scratch, bench.farm.urls), random.Random(bench.seed)
    with Postgres(stock=True) as server:
        ours.fh.configure(database=(url := server.new_database()))
        alone("PostgreSQL: cold import, wall", ours.cold().wall)
        ours.fh("user", "add", "admin", "--admin", input=PASSWORD)
        with psycopg.connect(url, autocommit=True) as conn:
            with _settings(conn, _WHILE_COPYING):
                _grow(url, conn.execute("SELECT max(id) FROM items").fetchone()[0])
            _time_pages(ours.fh, conn, chance)
        with closing(Database(Home(ours.data), url)) as database:
            time_searches(database, draw_queries(database, bench.farm.words(), chance))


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
        alone(f"PostgreSQL, {last:,} items: the first page after a start", first)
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


@contextmanager
def _settings(conn, settings):
    """Afterwards the server has its stock settings again, and nothing left to write."""
    for name, value in settings.items():
        conn.execute(f"ALTER SYSTEM SET {name} = '{value}'")
    conn.execute("SELECT pg_reload_conf()")
    yield
    conn.execute("CHECKPOINT")
    os.sync()
    conn.execute("ALTER SYSTEM RESET ALL")
    conn.execute("SELECT pg_reload_conf()")


def _grow(url, originals):
    """Store the items again and again, each time dated later."""

    def run(copy):
        with psycopg.connect(url, autocommit=True) as conn:
            copy(conn, originals, range(originals, ITEMS, originals))

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, (_copy_items, _copy_words)))


def _copy_items(conn, originals, shifts):
    names = [each.name for each in conn.execute("SELECT * FROM items LIMIT 0").description]
    for shift in shifts:
        changed = {"id": f"id + {shift}", "date": f"date + {shift * 50}"}
        values = ", ".join(changed.get(name, name) for name in names)
        conn.execute(f"INSERT INTO items SELECT {values} FROM items WHERE id <= {originals}")
    conn.execute("UPDATE counters SET value = (SELECT max(id) FROM items) WHERE name = 'items'")
    conn.execute("VACUUM ANALYZE items")  # as autovacuum would have, while they came in


def _copy_words(conn, originals, shifts):
    [definition] = conn.execute("SELECT pg_get_indexdef('words_by_lexemes'::regclass)").fetchone()
    conn.execute("DROP INDEX words_by_lexemes")
    conn.execute(
        "CREATE TEMPORARY TABLE listings (item_id bigint, listing text);"
        "ALTER TABLE listings ALTER listing SET STORAGE EXTERNAL;"
        "INSERT INTO listings SELECT item_id, substr(replace("
        "' ' || array_to_string(tsvector_to_array(lexemes), ' '),"
        f" ' ' || item_id / {SEGMENT} || ':', ' #:'), 2) FROM words"
    )
    for shift in shifts:
        listing = f"replace(listing, '#', ((item_id + {shift}) / {SEGMENT})::text)"
        conn.execute(
            f"INSERT INTO words SELECT item_id + {shift}, feed_id, unlisted,"
            f" array_to_tsvector(string_to_array({listing}, ' ')), body, title, author, tag, link"
            f" FROM words JOIN listings USING (item_id) WHERE item_id <= {originals}"
            " ORDER BY item_id"
        )
    # Or autovacuum would read the whole index during the searches.
    conn.execute("VACUUM (ANALYZE, PROCESS_TOAST false) words")
    # Most of the suite's time: 500 entries an item, on one core. More memory makes it slower.
    conn.execute("SET maintenance_work_mem = '16MB'")
    conn.execute(definition)
