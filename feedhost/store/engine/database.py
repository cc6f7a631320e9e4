"""Opens a home's database, creating or upgrading it if need be."""

from feedhost.config.home import Home
from feedhost.store.engine.transactions import Backend, StoreError, Transactions
from feedhost.store.maintenance.upgrading import bring_up_to_date

__all__ = ["Database", "StoreError", "backend_for"]


class Database(Transactions):
    def __init__(self, home: Home, url: str | None = None) -> None:
        super().__init__(backend_for(home, url))
        self.home = home
        try:
            bring_up_to_date(self, home)
        except BaseException:
            self.close()
            raise


def backend_for(home: Home, url: str | None) -> Backend:
    if not url:
        from feedhost.store.engine.sqlite import SQLite

        return SQLite(home)
    try:
        from feedhost.store.engine.postgres import Postgres
    except ImportError:
        raise StoreError("store.no_driver") from None
    return Postgres(url)
