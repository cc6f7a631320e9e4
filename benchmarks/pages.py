"""The pages beside Miniflux's: for one reader, during a cold import, and for fifty at once."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import quote

from benchmarks.chat import unread_feeds
from benchmarks.farm import Farm
from benchmarks.measure import percentile, shared_megabytes
from benchmarks.programs import Ours
from benchmarks.report import versus
from benchmarks.visitor import PASSWORD, Visitor
from feedhost.actions.lists import import_feeds
from feedhost.config.home import Home
from feedhost.model import FeedRef
from feedhost.room import Room
from feedhost.store.engine.database import Database
from tests.servers.process import free_port, is_listening, wait_for

READERS = 50
ASKED = 100


class OurSite:
    unread = "/"

    def __init__(self, bench):
        self._program, self.port = Ours(bench.scratch, bench.farm.urls), free_port()
        self._program.cold()
        self._fh = self._program.fh
        self._fh.configure(web={"listen": f"127.0.0.1:{self.port}"}, fetch={"interval": "1d"})
        self._fh("user", "add", "admin", "--admin", input=PASSWORD)
        self._daemon = self._fh.start()
        self._fh.forks = True  # for making fifty users
        self._database = Database(Home(self._program.data))
        wait_for(lambda: is_listening(self.port), "the web server")

    def close(self):
        self._daemon.kill()
        self._database.close()

    def visitor(self, name="admin"):
        return Visitor(self.port).log_in(name)

    def item_pages(self):
        with self._database.read() as conn:
            ids = conn.exec_driver_sql("SELECT id FROM items").scalars()
            return [f"/?item={each}" for each in ids]

    def memory(self):
        return shared_megabytes(self._daemon.process.pid)

    def new_reader(self, number):
        self._fh("user", "add", name := f"reader{number}", input=PASSWORD)
        return name

    def import_for(self, lists):
        for name, urls in lists.items():
            with self._database.write() as conn:
                refs = [FeedRef(url) for url in urls]
                import_feeds(conn, Room.of_user(name), refs, time.time(), trusted=True)
        wait_for(lambda: not unread_feeds(self._database), "the import", timeout=300)


class TheirSite:
    unread = "/unread"

    def __init__(self, bench):
        self._peer = bench.miniflux
        self._peer.settle()
        self.memory = self._peer.memory

    def visitor(self, account=None):
        account = account or self._peer.account
        return Visitor(self._peer.server.port).log_in(account.name, account.password, "/")

    def item_pages(self):
        ids = self._peer.sql("SELECT array_agg(id) FROM entries")
        return [f"/unread/entry/{each}" for each in ids]

    def new_reader(self, number):
        return self._peer.server.new_account()

    def import_for(self, lists):
        for account, urls in lists.items():
            self._peer.follow(account, urls)
        self._peer.fetch_due()


def pages(bench):
    chance, words = random.Random(bench.seed), bench.farm.words()
    # Words as often as people use them: a few very common, and most of them not.
    queries = [words[int(20_000 ** chance.random())] for _ in range(ASKED)]
    searches = [f"/search?q={quote(query)}" for query in queries]
    theirs = TheirSite(bench)
    with (
        closing(OurSite(bench)) as ours,
        Farm(bench.scratch / "readers-farm", 1000, bench.seed + 2) as other_farm,
    ):
        figures = [_figures(site, searches, other_farm, chance) for site in (ours, theirs)]
    for (work, unit, times), amount in figures[0].items():
        versus(work, amount, "Miniflux", figures[1][work, unit, times], unit, times)


def _figures(site, searches, other_farm, chance):
    visitor, found = site.visitor(), {}
    for work, paths in {
        "The unread page": [site.unread] * ASKED,
        "A search page": searches,
        "A page with an open item": chance.sample(site.item_pages(), ASKED),
    }.items():
        found[f"{work}, median", "s", 3] = statistics.median(visitor.times(paths))
    # As a reader sees it, who has just read something.
    pairs = [
        path for item in chance.sample(site.item_pages(), ASKED) for path in (item, site.unread)
    ]
    after_item = statistics.median(visitor.times(pairs)[1::2])
    found["The unread page after an item, median", "s", 3] = after_item
    found["Memory after use, proportional set size", "MB", 2.5] = site.memory()

    readers = [site.new_reader(number) for number in range(READERS)]
    lists = {reader: other_farm.urls[number::READERS] for number, reader in enumerate(readers)}
    with ThreadPoolExecutor(READERS) as pool:
        importing, during, visitor = pool.submit(site.import_for, lists), [], site.visitor()
        while not importing.done():
            during += visitor.times([site.unread, chance.choice(searches)])
        importing.result()
        found["A page during a cold import, median", "s", 2] = statistics.median(during)
        found["The same, p95", "s", 2] = percentile(during, 0.95)

        def browse(visitor):
            return visitor.times(path for search in searches[:10] for path in (site.unread, search))

        crowd = [site.visitor(reader) for reader in readers]
        together = [took for times in pool.map(browse, crowd) for took in times]
    found[f"A page, with {READERS} readers at once, median", "s", 2] = statistics.median(together)
    found["With them, p95", "s", 2] = percentile(together, 0.95)
    return found
