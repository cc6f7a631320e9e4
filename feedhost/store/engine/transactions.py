"""Transactions on the calling thread, the same on either database."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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

    def begin(self, conn: Connection, writing: bool) -> None: ...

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
        with self._explained(), self._begin(writing=False) as conn:
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that no other writer overlaps, and that is on disk when it ends."""
        with self._explained(), self._begin(writing=True) as conn:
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
        with self._explained(), self.backend.engine.connect() as conn:
            yield conn

    def close(self) -> None:
        self.backend.engine.dispose()

    def _begin(self, writing: bool) -> Connection:
        began, warned = time.monotonic(), False
        while True:
            conn = None
            try:
                conn = self.backend.engine.connect()
                self.backend.begin(conn, writing)
                return conn
            except DBAPIError as error:
                if conn:
                    conn.close()
                if not self.backend.is_busy(error.orig):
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
