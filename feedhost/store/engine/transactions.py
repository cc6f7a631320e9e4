"""Transactions on the calling thread, the same on either database."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.signals import Topic

if TYPE_CHECKING:
    from feedhost.reactor import Reactor

log = logging.getLogger(__name__)

LOCK_WAIT_SECONDS = 30
LOCK_WARNING_SECONDS = 2.5
_NOT_PERMITTED = "42501"


class StoreError(FeedhostError):
    """The database is unreachable, locked, full or damaged. A transaction is all or nothing."""


class Backend(Protocol):
    engine: Engine
    name: Problem  # how messages call it, so without a password
    shared: bool  # whether several daemons may be using it

    def begin_reading(self, conn: Connection) -> None: ...

    def begin_writing(self, conn: Connection, feed_ids: Collection[int] | None) -> None: ...

    def watching(self) -> AbstractContextManager[None]:
        """Around a transaction that writes, to keep a stalled process from holding it up."""

    def is_busy(self, error: BaseException | None) -> bool:
        """Whether this only means that another writer has not finished yet."""

    def commit(self, conn: Connection, topics: str) -> None:
        """Commit, and pass the topics on to other processes."""

    def listen(self, reactor: "Reactor", heard: Callable[[str], None]) -> Callable[[], None]:
        """Hear other processes' topics on the reactor thread, until the result is called."""


class Transactions:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.on_commit: Callable[[str], None] | None = None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A snapshot, which neither waits for writers nor holds them up."""
        with self._explained(), self._begin(self.backend.begin_reading) as conn:
            yield conn

    @contextmanager
    def write(self, feed_ids: Collection[int] | None = None) -> Iterator[Connection]:
        """A transaction that is on disk when it ends, and that no other writer overlaps.

        With `feed_ids` it writes only those feeds, and may overlap: see side_by_side.py.
        """
        with (
            self._explained(),
            self.backend.watching(),
            self._begin(lambda conn: self.backend.begin_writing(conn, feed_ids)) as conn,
        ):
            raised: set[Topic] = set()
            conn.info["topics"] = raised
            yield conn
            topics = "".join(raised)
            self.backend.commit(conn, topics)
        if topics and self.on_commit:
            self.on_commit(topics)

    @contextmanager
    def outside(self) -> Iterator[Connection]:
        """No transaction: each statement stands alone, and on PostgreSQL waits for no writer."""
        with self._explained(), self._begin(lambda conn: conn.exec_driver_sql("SELECT 1")) as conn:
            yield conn

    def close(self) -> None:
        self.backend.engine.dispose()

    def _begin(self, begin: Callable[[Connection], object]) -> Connection:
        """The first statement also finds out a pooled connection that has died, as a ping would."""
        began, warned, reconnected = time.monotonic(), False, False
        while True:
            conn = None
            try:
                conn = self.backend.engine.connect()
                begin(conn)
                return conn
            except DBAPIError as error:
                if conn:
                    conn.close()
                if error.connection_invalidated and not reconnected:
                    reconnected = True
                elif not self.backend.is_busy(error.orig):
                    raise
            waited = time.monotonic() - began
            if waited > LOCK_WAIT_SECONDS:
                raise StoreError("store.locked", cause=self.backend.name)
            if waited > LOCK_WARNING_SECONDS and not warned:
                log.warning("%s is locked by another process; waiting", self.backend.name)
                warned = True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            ours = isinstance(error, IntegrityError | ProgrammingError)
            if ours and getattr(error.orig, "sqlstate", None) != _NOT_PERMITTED:
                raise
            # Later lines may quote the statement and its values.
            reason = str(error.orig).partition("\n")[0]
            raise StoreError("store.failed", cause=self.backend.name, reason=reason) from None
