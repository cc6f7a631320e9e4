import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from sqlalchemy import inspect, select

from feedhost.problems import FeedhostError
from feedhost.store.engine import postgres, transactions
from feedhost.store.engine.database import Database, StoreError
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.signals import signal as raise_topic
from feedhost.store.plugins import plugin_state
from feedhost.store.schema.feeds import feeds
from tests.servers.postgres import PASSWORD, shared_postgres
from tests.servers.process import free_port
from tests.store.sample import subscribe

on_postgres = pytest.mark.parametrize("url", ["postgres"], indirect=True)


def test_writers_never_overlap_even_at_the_first_opening(home, url):
    def count(_):
        with closing(Database(home, url)) as database:
            for _ in range(15):
                with database.write() as conn:
                    plugin_state.put(conn, "p", "n", (plugin_state.get(conn, "p", "n") or "") + "x")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    with closing(Database(home, url)) as database, database.read() as conn:
        assert plugin_state.get(conn, "p", "n") == "x" * 60


def test_a_failed_transaction_changes_and_signals_nothing(database):
    heard = []
    database.on_commit = heard.append
    with pytest.raises(ZeroDivisionError), database.write() as conn:
        subscribe(conn)
        raise ZeroDivisionError
    with database.write() as conn:
        assert conn.execute(select(feeds)).all() == []
        raise_topic(conn, Topic.ROOMS)
    assert heard == [Topic.ROOMS]


def test_a_reader_keeps_its_snapshot(database):
    with database.read() as reading:
        assert plugin_state.get(reading, "p", "k") is None
        with database.write() as writing:
            plugin_state.put(writing, "p", "k", "v")
        assert plugin_state.get(reading, "p", "k") is None


def test_a_locked_database_is_named_as_such(database, monkeypatch):
    monkeypatch.setattr(transactions, "LOCK_WAIT_SECONDS", 0)
    monkeypatch.setattr(postgres, "ASKING_SECONDS", 0.1)
    with database.write(), pytest.raises(StoreError, match="is locked by"), database.write():
        pass


def test_nul_in_text_does_not_fail_the_transaction(conn):
    plugin_state.put(conn, "p", "k\0", "a\0b")
    assert plugin_state.get(conn, "p", "k\0") in ("a\0b", "a\N{REPLACEMENT CHARACTER}b")


FREEZE = """
import os, pathlib, signal, sys
from feedhost.config.home import Home
from feedhost.store.engine import database
from feedhost.store.plugins import plugin_state

with database.Database(Home(pathlib.Path(sys.argv[1])), sys.argv[2]).write() as conn:
    plugin_state.put(conn, "p", "k", "frozen")
    with conn.connection.driver_connection.pipeline():  # as within every executemany
        conn.connection.driver_connection.execute("SELECT 1").fetchall()
        os.kill(os.getpid(), signal.SIGSTOP)
"""


@on_postgres
def test_a_process_frozen_in_mid_transaction_blocks_nobody(database, home, url):
    command = [sys.executable, "-c", FREEZE, home.path, url]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            with database.write() as conn:
                plugin_state.put(conn, "p", "k", "awake")
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert "StoreError: PostgreSQL failed" in frozen.stderr.read()
    with database.read() as conn:
        assert plugin_state.get(conn, "p", "k") == "awake"


@pytest.mark.parametrize(
    "password", ["hunter2", "hunter2%zz", "a@hunter2", "hunter2/b", "hunter2 x", "[hunter2"]
)
def test_no_error_shows_the_password(home, password):
    for port in (free_port(), shared_postgres().port):
        with pytest.raises(StoreError) as refusal:
            Database(home, f"postgresql://feedhost:{password}@127.0.0.1:{port}/feedhost")
        assert "hunter2" not in str(refusal.value)
        assert "\n" not in str(refusal.value)


def test_a_missing_driver_is_explained(home, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "feedhost.store.engine.postgres", raising=False)
    with pytest.raises(StoreError, match=r"pip install 'psycopg\[binary\]'"):
        Database(home, "postgresql://127.0.0.1/feedhost")


def test_unfit_postgres_databases_are_refused(home):
    server = shared_postgres()
    with pytest.raises(StoreError, match="ENCODING 'UTF8'"):
        Database(home, server.new_database("ENCODING LATIN1 TEMPLATE template0"))
    with psycopg.connect(url := server.new_database(), autocommit=True) as connection:
        connection.execute(f"CREATE USER guest PASSWORD '{PASSWORD}'")
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        with pytest.raises(StoreError, match="permission denied"):
            Database(home, url.replace("//feedhost:", "//guest:"))
        connection.execute("CREATE TABLE users (name text)")
    with pytest.raises(FeedhostError, match="another program's table 'users'"):
        Database(home, url)


def test_a_partial_index_is_partial_on_either_database(conn):
    (index,) = [i for i in inspect(conn).get_indexes("sightings") if i["name"].endswith("pushed")]
    assert "listed" in str(index["dialect_options"][f"{conn.dialect.name}_where"])


@pytest.mark.parametrize("kind", ["read", "write", "outside"])
def test_connections_that_died_in_the_pool_fail_no_transaction(home, kind):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with closing(Database(home, url := shared_postgres().new_database())) as database:
        with database.read(), database.read(), database.write() as conn:
            subscribe(conn)
        with psycopg.connect(url) as other:
            ended = other.execute(f"SELECT pg_terminate_backend(pid, 30000) {others}").fetchall()
        assert len(ended) >= 3
        with getattr(database, kind)() as first, database.read() as second:
            assert first.scalar(select(feeds.c.id)) == second.scalar(select(feeds.c.id)) == 1
