"""A look at the database for commands that must neither create nor upgrade it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from sqlalchemy import Connection

from feedhost.config.home import Home
from feedhost.store.engine.database import backend_for
from feedhost.store.engine.transactions import StoreError, Transactions
from feedhost.store.maintenance.versions import FORMAT, format_of


@contextmanager
def existing_database(home: Home, url: str | None) -> Iterator[Connection | None]:
    """None if there is none yet."""
    if not (url or home.database.exists()):
        yield None
        return
    with closing(Transactions(backend_for(home, url))) as database, database.read() as conn:
        found = format_of(conn)
        if found not in (None, FORMAT):
            raise StoreError("plugins.not_upgraded")
        yield conn if found else None
