"""Has the database give up on a statement that runs past its time."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from feedhost.model import FeedhostError

STATEMENT_SECONDS = 30  # for any other statement of a reader, on PostgreSQL
_QUERY_CANCELED = "57014"
_REPEAT_SECONDS = 0.02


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
        left = max(self._deadline - time.monotonic(), 0.001)
        try:
            if conn.dialect.name == "postgresql":
                conn.exec_driver_sql(f"SET LOCAL statement_timeout = {int(left * 1000)}")
                yield
                conn.exec_driver_sql(f"SET LOCAL statement_timeout = '{STATEMENT_SECONDS}s'")
            else:
                with _interrupted_after(conn.connection.driver_connection, left):
                    yield
        except OperationalError as error:
            interrupted = getattr(error.orig, "sqlite_errorname", "") == "SQLITE_INTERRUPT"
            if not interrupted and getattr(error.orig, "sqlstate", "") != _QUERY_CANCELED:
                raise
            raise TooSlow(
                f"that search was stopped after {self._seconds:g} seconds; "
                "use rarer words, or fewer that end in *"
            ) from None


@contextmanager
def _interrupted_after(connection: Any, seconds: float) -> Iterator[None]:
    """A progress handler would make every search wait for Python's lock, over and over."""
    done = threading.Event()

    def watch() -> None:
        wait = seconds
        while not done.wait(wait):
            connection.interrupt()
            wait = _REPEAT_SECONDS  # SQLite forgets an interrupt that comes before the statement

    watcher = threading.Thread(target=watch, name="time-limit", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
