"""Opens the database, and runs transactions on the calling thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError, IntegrityError, ProgrammingError

from feedhost.config.home import Home
from feedhost.model import FeedhostError
from feedhost.store.signals import Topic
from feedhost.store.versions import bring_up_to_date

if TYPE_CHECKING:
    from twisted.internet.base import ReactorBase


class StoreError(FeedhostError):
    """The database is unreachable, locked, full or damaged. The transaction changed nothing."""


class Backend(Protocol):
    engine: Engine

    def begin(self, conn: Connection, writing: bool) -> None: ...

    def commit(self, conn: Connection, topics: str) -> None:
        """Commit, and pass the topics on to other processes."""

    def listen(self, reactor: "ReactorBase", heard: Callable[[str], None]) -> Callable[[], None]:
        """Hear other processes' topics on the reactor thread, until the result is called."""


class Database:
    def __init__(self, home: Home, url: str | None = None) -> None:
        from feedhost.store.sqlite import SQLite

        self.home = home
        self.backend: Backend = SQLite(home)
        self.on_commit: Callable[[str], None] | None = None
        bring_up_to_date(self)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._connect(writing=False) as conn:
            yield conn

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that no other writer overlaps, and that is on disk when it ends."""
        with self._connect(writing=True) as conn:
            raised: set[Topic] = set()
            conn.info["topics"] = raised
            yield conn
            topics = "".join(raised)
            self.backend.commit(conn, topics)
        if topics and self.on_commit:
            self.on_commit(topics)

    def close(self) -> None:
        self.backend.engine.dispose()

    @contextmanager
    def _connect(self, writing: bool) -> Iterator[Connection]:
        try:
            with self.backend.engine.connect() as conn:
                self.backend.begin(conn, writing)
                yield conn
        except (IntegrityError, ProgrammingError):
            raise  # our own mistakes
        except DBAPIError as error:
            reason = " ".join(str(error.orig).split())
            raise StoreError(f"the database failed: {reason}") from None
