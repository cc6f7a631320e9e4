"""Files in a backup, in a table that only a backup has."""

from collections.abc import Mapping

from sqlalchemy import Column, Connection, LargeBinary, MetaData, Table, Text, inspect, select

_files = Table(
    "backup_files",
    MetaData(),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


def add(conn: Connection, files: Mapping[str, bytes]) -> None:
    _files.create(conn)
    conn.execute(_files.insert(), [{"name": name, "content": each} for name, each in files.items()])


def take_out(conn: Connection) -> dict[str, bytes]:
    if not inspect(conn).has_table(_files.name):
        return {}
    files = {row.name: row.content for row in conn.execute(select(_files))}
    conn.exec_driver_sql("PRAGMA secure_delete = ON")  # they hold passwords
    _files.drop(conn)
    return files
