"""SQLite in the home: one writer, readers that never wait, and a FIFO for signals."""

import os
import sqlite3
from collections.abc import Callable
from typing import TYPE_CHECKING

from sqlalchemy import Connection, QueuePool, create_engine

from feedhost.config.home import Home

if TYPE_CHECKING:
    from twisted.internet.base import ReactorBase

LOCK_WAIT_SECONDS = 30
_PRAGMAS = """
    PRAGMA page_size = 8192;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA foreign_keys = ON;
    PRAGMA journal_size_limit = 8000000;
"""


class SQLite:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._listening = False
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_use_lifo=True,  # the connection with the warmest cache
            hide_parameters=True,
        )

    def begin(self, conn: Connection, writing: bool) -> None:
        conn.exec_driver_sql("BEGIN IMMEDIATE" if writing else "BEGIN")

    def commit(self, conn: Connection, topics: str) -> None:
        conn.commit()
        if topics and not self._listening:
            self._home.ring(topics.encode())

    def listen(self, reactor: "ReactorBase", heard: Callable[[str], None]) -> Callable[[], None]:
        from feedhost.store.doorbell import Doorbell

        self._listening = True
        return Doorbell(reactor, self._home.doorbell, heard).close

    def _connect(self) -> sqlite3.Connection:
        path = self._home.database
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))
        connection = sqlite3.connect(
            path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.executescript(_PRAGMAS)
        return connection
