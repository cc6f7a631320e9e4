"""SQLite in the home: one writer, readers that never wait, and a FIFO for signals."""

import os
import sqlite3
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, QueuePool, create_engine

from feedhost.config.home import Home
from feedhost.problems import FeedhostError, Problem

if TYPE_CHECKING:
    from feedhost.reactor import Reactor

OLDEST_VERSION = (3, 35)  # the first with RETURNING
_TURN_SECONDS = 1  # of waiting for the writer, after which `Transactions` asks again
_KEPT_STATEMENTS = 48  # many have ids written into them, and are never run again
# The system caches the file too, so each connection keeps only 1 MB, or 2 while it writes.
_PRAGMAS = """
    PRAGMA page_size = 16384;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA cache_size = -1000;
    PRAGMA cache_spill = -2000;
    PRAGMA journal_size_limit = 8000000;
"""


class SQLiteFile:
    """A file that no daemon watches, such as a backup. Foreign keys are not enforced."""

    shared = False

    def __init__(self, path: Path, read_only: bool = False) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise FeedhostError(
                "store.old_sqlite",
                oldest=".".join(map(str, OLDEST_VERSION)),
                found=sqlite3.sqlite_version,
            )
        self.path = path
        self.name = Problem("store.sqlite_file", {"path": str(path)})
        self._address = f"{path.absolute().as_uri()}?mode={'ro' if read_only else 'rw'}"
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_use_lifo=True,  # the connection with the warmest cache
            hide_parameters=True,
        )

    def begin_reading(self, conn: Connection) -> None:
        conn.exec_driver_sql("BEGIN")

    def begin_writing(self, conn: Connection, feed_ids: Collection[int] | None) -> None:
        conn.exec_driver_sql("BEGIN IMMEDIATE")

    def watching(self) -> AbstractContextManager[None]:
        return nullcontext()

    def is_busy(self, error: BaseException | None) -> bool:
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")

    def commit(self, conn: Connection, topics: str) -> None:
        conn.commit()

    def listen(self, reactor: "Reactor", heard: Callable[[str], None]) -> Callable[[], None]:
        return lambda: None

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(
            self._address,
            timeout=_TURN_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
            cached_statements=_KEPT_STATEMENTS,
        )


class SQLite(SQLiteFile):
    def __init__(self, home: Home) -> None:
        super().__init__(home.database)
        self._home = home
        self._listening = False

    def commit(self, conn: Connection, topics: str) -> None:
        conn.commit()
        if topics and not self._listening:
            self._home.wake_daemon(topics.encode())

    def listen(self, reactor: "Reactor", heard: Callable[[str], None]) -> Callable[[], None]:
        from feedhost.store.engine.wakeup_fifo import WakeupFifo

        self._listening = True
        return WakeupFifo(reactor, self._home.wakeup_fifo, heard).close

    def _connect(self) -> sqlite3.Connection:
        if not self.path.exists():
            os.close(os.open(self.path, os.O_CREAT, 0o600))
        connection = super()._connect()
        try:
            connection.executescript(_PRAGMAS)
        except sqlite3.Error:
            connection.close()
            raise
        return connection
