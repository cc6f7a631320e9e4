"""PostgreSQL, for several machines: locks order the writers, and NOTIFY carries the signals."""

import logging
import re
import secrets
import selectors
import socket
import threading
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Self

import psycopg
from psycopg.abc import Buffer
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import StrDumperUnknown
from sqlalchemy import Connection, create_engine
from sqlalchemy.dialects import postgresql

from feedhost.problems import Problem
from feedhost.store.engine.postgres_locks import LockedOverlap, StallWatch, locking
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.time_limit import STATEMENT_SECONDS
from feedhost.store.engine.transactions import StoreError
from feedhost.store.schema import metadata

if TYPE_CHECKING:
    from feedhost.reactor import Reactor

log = logging.getLogger(__name__)

ASKING_SECONDS = 10  # for the writers' lock, after which `Transactions` asks again
RELISTEN_SECONDS = 1
CHANNEL = "feedhost"

# So that a server which vanishes is noticed in seconds. The URL may override them.
_DEFAULTS: dict[str, Any] = {
    "application_name": "feedhost",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}
_SESSION = """
    SET client_encoding = 'UTF8'; SET jit = off;
    SET idle_in_transaction_session_timeout = '10min'; SET tcp_keepalives_idle = 30
"""
# The limit keeps any statement from occupying a reader for good. Searches set a shorter one.
_BEGIN_READING = f"""
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL statement_timeout = '{STATEMENT_SECONDS}s'
"""

# Saying `postgresql_where` in the schema would load this dialect at every start, in 25 ms.
for _index in (each for table in metadata.tables.values() for each in table.indexes):
    if (_where := _index.dialect_kwargs.get("sqlite_where")) is not None:
        _index.dialect_kwargs["postgresql_where"] = _where


class _WithoutNul(StrDumperUnknown):
    """PostgreSQL's text cannot hold one."""

    def dump(self, obj: str) -> Buffer | None:
        return super().dump(obj.replace("\0", "\N{REPLACEMENT CHARACTER}"))


class Insert(postgresql.Insert):
    """Takes the conflicting columns first, as SQLite's does, in place of a constraint."""

    inherit_cache = True

    def on_conflict_do_update(self, index_elements: Any, **options: Any) -> Self:  # type: ignore[override]
        return super().on_conflict_do_update(index_elements=index_elements, **options)


class Postgres:
    name = Problem.quoting("PostgreSQL")
    shared = True

    def __init__(self, url: str) -> None:
        self._parameters = _DEFAULTS | _parse(url)
        self._signature = secrets.token_hex(8)  # by which we know our own notifications
        self.engine = create_engine(
            "postgresql+psycopg://",
            creator=self._connect,
            isolation_level="AUTOCOMMIT",  # we say BEGIN ourselves
            pool_use_lifo=True,
            hide_parameters=True,
            use_native_hstore=False,
        )
        self._stalls = StallWatch(self.engine)

    def begin_reading(self, conn: Connection) -> None:
        conn.exec_driver_sql(_BEGIN_READING)

    def begin_writing(self, conn: Connection, feed_ids: Collection[int] | None) -> None:
        # Read committed, so that what is read after a wait includes the last writer's work.
        conn.exec_driver_sql(f"""
            BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{ASKING_SECONDS}s';
            {locking(feed_ids)}; SET LOCAL lock_timeout = '30s'
        """)
        conn.info["overlap"] = None if feed_ids is None else LockedOverlap(conn)

    def watching(self) -> AbstractContextManager[None]:
        return self._stalls.watching()

    def is_busy(self, error: BaseException | None) -> bool:
        return isinstance(error, psycopg.errors.LockNotAvailable)

    def commit(self, conn: Connection, topics: str) -> None:
        if overlap := conn.info["overlap"]:
            overlap.finish()
        if topics:
            conn.exec_driver_sql(f"NOTIFY {CHANNEL}, '{self._signature} {topics}'; COMMIT")
        conn.commit()

    def listen(self, reactor: "Reactor", heard: Callable[[str], None]) -> Callable[[], None]:
        stop, stopped = socket.socketpair()

        def run() -> None:
            with stopped, selectors.PollSelector() as pause:
                pause.register(stopped, selectors.EVENT_READ)
                while True:
                    try:
                        self._hear(stopped, lambda topics: reactor.callFromThread(heard, topics))
                    except (psycopg.Error, StoreError) as error:
                        log.debug("listening will start again: %s", error)
                    if pause.select(RELISTEN_SECONDS):
                        return

        threading.Thread(target=run, name="store-listener", daemon=True).start()
        return stop.close

    def _hear(self, stopped: socket.socket, heard: Callable[[str], object]) -> None:
        with self._connect() as connection, selectors.PollSelector() as selector:
            connection.execute(f"LISTEN {CHANNEL}")
            heard("".join(Topic))  # whatever was missed while nobody listened
            for source in (stopped, connection.fileno()):
                selector.register(source, selectors.EVENT_READ)
            while all(key.fileobj is not stopped for key, _ in selector.select()):
                connection.pgconn.consume_input()
                while notification := connection.pgconn.notifies():
                    signature, _, topics = notification.extra.decode().partition(" ")
                    if signature != self._signature:
                        heard(topics)

    def _connect(self) -> psycopg.Connection[Any]:
        # Statements are not prepared: a plan that ignores the words searched for is a bad one.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._parameters)
        connection.adapters.register_dumper(str, _WithoutNul)
        if connection.info.parameter_status("server_encoding") not in ("UTF8", "SQL_ASCII"):
            connection.close()
            raise StoreError("store.not_utf8")
        connection.execute(_SESSION)
        return connection


def _parse(url: str) -> dict[str, Any]:
    """libpq's complaints quote the URL, and it takes part of an unescaped password for a host."""
    try:
        if re.fullmatch(r"\w+://([^@/]*@)?[^@]*", url):
            return conninfo_to_dict(url)
    except psycopg.Error:
        pass
    raise StoreError("store.bad_url")
