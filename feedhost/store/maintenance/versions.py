"""This release's format of the database: recognising it, and creating it."""

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from feedhost.problems import FeedhostError
from feedhost.store.index import index_for
from feedhost.store.schema import metadata

FORMAT = "0004"

# Alembic's own table. Reading it here spares each start the import of Alembic.
version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def format_of(conn: Connection) -> str | None:
    """None for a database that feedhost has not used. One from a newer release is refused."""
    if not inspect(conn).has_table(version.name):
        return None
    found: str | None = conn.scalar(select(version.c.version_num))
    if found and not (found.isdecimal() and "0001" <= found <= FORMAT):
        raise FeedhostError("store.newer_format", found=found, known=FORMAT)
    return found


def create(conn: Connection) -> None:
    metadata.create_all(conn, checkfirst=False)
    index_for(conn).create(conn)
    version.create(conn)
    conn.execute(version.insert().values(version_num=FORMAT))
