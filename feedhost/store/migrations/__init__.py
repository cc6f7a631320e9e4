"""The steps from each format of the database to the next. `scripts/draft-migration` adds one."""

from contextlib import ExitStack, closing

from alembic import command
from alembic.config import Config
from importlib_resources import as_file, files
from sqlalchemy import Connection

from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.sqlite import SQLiteFile
from feedhost.store.engine.transactions import StoreError, Transactions
from feedhost.store.maintenance.copying import reindex_if_present_format


def upgrade(database: Transactions, revision: str) -> None:
    """All or nothing. Only today's code can make the search index, so that comes last."""
    with ExitStack() as stack:
        if isinstance(database.backend, SQLiteFile):
            # SQLite alters a table by dropping and remaking it, which must not cascade.
            unenforced = Transactions(SQLiteFile(database.backend.path))
            database = stack.enter_context(closing(unenforced))
        folder = stack.enter_context(as_file(files(__name__)))
        conn = stack.enter_context(database.write())
        try:
            command.upgrade(configured(conn, str(folder)), revision)
            reindex_if_present_format(conn)
            if conn.dialect.name == "sqlite":
                for table, *_ in conn.exec_driver_sql("PRAGMA foreign_key_check").all():
                    raise StoreError("store.dangling_rows", table=table)
        except Exception as error:
            reason = Problem.quoting(str(getattr(error, "orig", error)).partition("\n")[0])
            cause = error.problem if isinstance(error, FeedhostError) else reason
            raise StoreError("store.upgrade_failed", cause, revision=revision) from error


def configured(conn: Connection, folder: str) -> Config:
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config
