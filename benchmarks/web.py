"""The web reader and search over a large store."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlencode

from sqlalchemy import select

from benchmarks.measure import percentile, timed
from benchmarks.programs import Ours
from benchmarks.report import alone
from benchmarks.search_speed import draw_queries, time_searches
from benchmarks.visitor import PASSWORD, Visitor
from benchmarks.why import why_times
from feedhost.config.home import Home
from feedhost.store.content import bodies, items
from feedhost.store.content.packing import pack, words_of
from feedhost.store.engine.database import Database
from feedhost.store.schema.feeds import items as table
from tests.servers.process import free_port, is_listening, wait_for

FOR_PAGES, FOR_SEARCHES = 250_000, 1_000_000  # items


def large_store(bench):
    ours, chance = Ours(bench.scratch, bench.farm.urls), random.Random(bench.seed)
    ours.cold()
    with closing(Database(Home(ours.data))) as database:
        by_kind = draw_queries(database, bench.farm.words(), chance)
    queries = [query for each in by_kind.values() for query in each[:10]]

    _grow(ours, FOR_PAGES)
    port, stored = free_port(), range(1, FOR_PAGES)
    ours.fh.configure(web={"listen": f"127.0.0.1:{port}"}, fetch={"interval": "1d"})
    ours.fh("user", "add", "admin", "--admin", input=PASSWORD)
    ours.fh("mix", "add", "planet", "--public", *bench.farm.urls[:50])
    daemon = ours.fh.start()
    try:
        wait_for(lambda: is_listening(port), "the web server")
        visitor = Visitor(port)
        visitor.log_in()
        alone("The first page after a start, 250,000 items", timed(lambda: visitor.ask("/")))
        for label, paths in {
            "unread": ["/"] * 60,
            "the river": ["/river"] * 60,
            "a feed": [f"/feed/{chance.randint(1, 1000)}" for _ in range(60)],
            "an item, marking it read": [f"/?item={n}" for n in chance.sample(stored, 60)],
        }.items():
            alone(f"Web, {label}, p95", visitor.p95(paths), most=0.03)
        searches = [f"/search?{urlencode({'q': query})}" for query in queries]
        alone("Web, search, p95", visitor.p95(searches), most=0.05)
        alone("Web, the health page, p95", visitor.p95(["/health"] * 20))
        alone("A cached mix, requests a second", _rate(port, "/mix/planet.atom"), "", least=1000)
    finally:
        daemon.kill()

    _grow(ours, FOR_SEARCHES)
    alone("SQLite, a million items: disk", ours.megabytes(), "MB")
    with closing(Database(Home(ours.data))) as database:
        time_searches(database, by_kind)
        # `why` is asked about one item, which a negation alone does not name.
        asked = why_times(database, [q for q in queries if not q.startswith("-")], chance)
    for label, times in asked.items():
        alone(f"`why` in them, {label}, p95", percentile(times, 0.95), most=0.05)


def _rate(port, path, clients=4, each=750):
    def client(_):
        visitor = Visitor(port)
        for _ in range(each):
            visitor.ask(path)

    Visitor(port).ask(path)
    with ThreadPoolExecutor(clients) as pool:
        return clients * each / timed(lambda: list(pool.map(client, range(clients))))


def _grow(ours, total):
    """Store the farm's items again and again, each time dated later."""
    database = Database(Home(ours.data))
    with database.read() as conn:
        originals = select(*table.c["feed_id", "date", "body"]).order_by(table.c.id).limit(25_000)
        entries = [(*row[:2], bodies.entry(conn, row.body)) for row in conn.execute(originals)]
        rows = [(feed_id, date, pack(entry), words_of(entry)) for feed_id, date, entry in entries]
        stored = conn.exec_driver_sql("SELECT count(*) FROM items").scalar()
    while stored < total:
        for start in range(0, len(rows), 5000):
            batch = rows[start : start + 5000]
            with database.write() as conn:
                new = [
                    items.NewItem(item_id, feed_id, date + stored * 50, body, words)
                    for item_id, (feed_id, date, body, words) in zip(
                        items.reserve_ids(conn, len(batch)), batch, strict=True
                    )
                ]
                items.add(conn, new, time.time())
        stored += len(rows)
    database.close()
