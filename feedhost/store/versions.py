"""Creates a new database, and checks an existing one's format."""

from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, inspect, select

from feedhost.model import FeedhostError
from feedhost.store.index import index_for
from feedhost.store.schema import metadata

if TYPE_CHECKING:
    from feedhost.store.database import Database

FORMAT = "0001"

# Alembic's own table. Reading it here spares each start the import of Alembic.
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


def bring_up_to_date(database: "Database") -> None:
    with database.read() as conn:
        found = _format(conn)
    if found is None:
        with database.write() as conn:
            if _format(conn) is None:
                metadata.create_all(conn)
                index_for(conn).create(conn)
                _version.create(conn)
                conn.execute(_version.insert().values(version_num=FORMAT))
    elif found != FORMAT:
        raise FeedhostError(f"the database has format {found}, and this feedhost reads {FORMAT}")


def _format(conn: Connection) -> str | None:
    if not inspect(conn).has_table(_version.name):
        return None
    return conn.scalar(select(_version.c.version_num))
