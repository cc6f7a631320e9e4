"""Miniflux as a peer. Its PostgreSQL counts in its CPU, memory and disk."""

import time
from contextlib import ExitStack
from xml.sax.saxutils import quoteattr

import psycopg
import requests

from benchmarks import namespace
from benchmarks.measure import Usage, cpu_seconds, run, shared_megabytes
from tests.servers.miniflux import PROGRAM, Miniflux
from tests.servers.postgres import Postgres


class MinifluxPeer:
    """`server` has its address and port, and `account` is who follows the feeds."""

    name = "Miniflux"

    def __init__(self, urls):
        self._urls = urls

    def __enter__(self):
        assert namespace.is_isolated(), "Miniflux would ask real sites for their icons"
        with ExitStack() as stack:
            self._postgres = stack.enter_context(Postgres(stock=True))
            self.server = stack.enter_context(Miniflux(self._postgres, BATCH_SIZE=len(self._urls)))
            self.account = self.server.admin
            self.pids = self.server.server.process.pid, self._postgres.pid
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def cold(self):
        return self._with_servers(lambda: self.follow(self.account, self._urls)) + self.fetch_due()

    def sweep(self):
        self.sql("UPDATE feeds SET next_check_at = now() - interval '1 second' RETURNING 1")
        return self.fetch_due()

    def fetch_due(self):
        settings = {name: str(value) for name, value in self.server.settings.items()}
        settings |= {"RUN_MIGRATIONS": "0", "CREATE_ADMIN": "0"}
        return self._with_servers(lambda: run(PROGRAM, "-refresh-feeds", env=settings).cpu)

    def count(self):
        return self.sql("SELECT count(*) FROM entries")

    def megabytes(self):
        """Of its database alone, without PostgreSQL's log of writes."""
        return self.sql("SELECT pg_database_size(current_database())") / 1e6

    def memory(self):
        return shared_megabytes(*self.pids)

    def settle(self):
        """Do now what PostgreSQL would soon do by itself."""
        with psycopg.connect(self.server.database, autocommit=True) as connection:
            connection.execute("VACUUM ANALYZE")

    def sql(self, statement):
        with psycopg.connect(self.server.database) as connection:
            return connection.execute(statement).fetchone()[0]

    def follow(self, account, urls):
        outlines = "".join(f"<outline xmlUrl={quoteattr(url)}/>" for url in urls)
        opml = f'<opml version="2.0"><body>{outlines}</body></opml>'.encode()
        headers = {"X-Auth-Token": account.api_key}
        requests.post(f"{self.server.url}/v1/import", opml, headers=headers).raise_for_status()

    def _with_servers(self, work):
        """`work` returns the CPU time of any process of its own."""
        before, started = sum(map(cpu_seconds, self.pids)), time.perf_counter()
        own = work() or 0
        wall = time.perf_counter() - started
        return Usage(wall, own + sum(map(cpu_seconds, self.pids)) - before)
