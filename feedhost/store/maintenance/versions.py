"""Creates a new database, and brings an older one up to this release's format."""

import logging

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from feedhost.config.home import Home
from feedhost.problems import FeedhostError
from feedhost.store.engine.transactions import Transactions
from feedhost.store.index import index_for
from feedhost.store.schema import metadata

log = logging.getLogger(__name__)

FORMAT = "0002"

# Alembic's own table. Reading it here spares each start the import of Alembic.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def format_of(conn: Connection) -> str | None:
    """None for a database that feedhost has not used. One from a newer release is refused."""
    if not inspect(conn).has_table(version.name):
        return None
    found: str | None = conn.scalar(select(version.c.version_num))
    if found and not (found.isdecimal() and "0001" <= found <= FORMAT):
        raise FeedhostError(
            f"the database is from a newer feedhost (format {found}; this one reads up to "
            f"{FORMAT}) and was left untouched; upgrade feedhost, or restore an older backup"
        )
    return found


def create(conn: Connection) -> None:
    metadata.create_all(conn, checkfirst=False)
    index_for(conn).create(conn)
    version.create(conn)
    conn.execute(version.insert().values(version_num=FORMAT))


def bring_up_to_date(database: Transactions, home: Home) -> None:
    with database.read() as conn:
        found = format_of(conn)
    if found is None:
        with database.write() as conn:
            if format_of(conn) is None:
                _refuse_others_tables(conn)
                create(conn)
    elif found != FORMAT:
        from feedhost.store import migrations
        from feedhost.store.maintenance import backup

        with database.read() as conn:
            if format_of(conn) == FORMAT:  # another process was quicker
                return
            backup.refuse_under_daemon(conn, home, "the database needs upgrading")
        copy = backup.set_aside(database, home, f"format-{found}")
        migrations.upgrade(database, FORMAT)
        log.warning("upgraded the database to format %s; the old one is in %s", FORMAT, copy)


def _refuse_others_tables(conn: Connection) -> None:
    if taken := sorted({*metadata.tables, "words"} & set(inspect(conn).get_table_names())):
        raise FeedhostError(
            f"the database has another program's table '{taken[0]}'; give feedhost an empty one"
        )
