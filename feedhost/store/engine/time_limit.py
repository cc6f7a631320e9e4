"""Has the database give up on a statement that runs past its time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from feedhost.problems import FeedhostError

STATEMENT_SECONDS = 30  # for any other statement of a reader, on PostgreSQL
_QUERY_CANCELED = "57014"
_CHECK_SECONDS = 0.05


class TooSlow(FeedhostError):
    """On PostgreSQL, the transaction can run nothing more after this."""


class TimeLimit:
    """Seconds that several statements share, from now."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds

    @contextmanager
    def on(self, conn: Connection) -> Iterator[None]:
        """Around one statement, and the reading of its rows."""
        try:
            if conn.dialect.name == "postgresql":
                left = max(int((self._deadline - time.monotonic()) * 1000), 1)
                conn.exec_driver_sql(f"SET LOCAL statement_timeout = {left}")
                yield
                conn.exec_driver_sql(f"SET LOCAL statement_timeout = '{STATEMENT_SECONDS}s'")
            else:
                with _watchdog.watching(conn.connection.driver_connection, self._deadline):
                    yield
        except OperationalError as error:
            interrupted = getattr(error.orig, "sqlite_errorname", "") == "SQLITE_INTERRUPT"
            if not interrupted and getattr(error.orig, "sqlstate", "") != _QUERY_CANCELED:
                raise
            raise TooSlow("store.search_too_slow", seconds=self._seconds) from None


class _Watchdog:
    """Interrupts SQLite connections that are past their deadline.

    A progress handler would make every search wait for Python's lock, over and over.
    """

    def __init__(self) -> None:
        self._deadlines: dict[Any, float] = {}
        self._changed = threading.Condition()
        self._is_started = False

    @contextmanager
    def watching(self, connection: Any, deadline: float) -> Iterator[None]:
        with self._changed:
            if not self._is_started:
                threading.Thread(target=self._run, name="store-watchdog", daemon=True).start()
                self._is_started = True
            self._deadlines[connection] = deadline
            self._changed.notify()
        try:
            yield
        finally:
            with self._changed:
                del self._deadlines[connection]

    def _run(self) -> None:
        while True:
            time.sleep(_CHECK_SECONDS)
            with self._changed:
                self._changed.wait_for(lambda: self._deadlines)
                for connection, deadline in self._deadlines.items():
                    if deadline <= time.monotonic():
                        connection.interrupt()


_watchdog = _Watchdog()
