"""Copies every table from one database to another, of either kind."""

from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, MetaData, Row, Select, Table, func, inspect, select, tuple_

from feedhost.store.content import bodies
from feedhost.store.content.packing import words_of
from feedhost.store.index import index_for
from feedhost.store.maintenance.versions import FORMAT, format_of, version
from feedhost.store.schema import metadata
from feedhost.store.schema.cluster import locks
from feedhost.store.schema.feeds import items

_ROWS_AT_ONCE = 500


def copy_all(source: Connection, target: Connection) -> None:
    """Replace what `target` holds. The two have the same format, and one of them is SQLite."""
    tables = _tables(source, target)
    to_postgres = target.dialect.name == "postgresql"
    if to_postgres:
        names = map(target.dialect.identifier_preparer.format_table, tables)
        target.exec_driver_sql(f"TRUNCATE {', '.join(names)}")
    for table in tables:
        if table.name == locks.name:
            continue
        for rows in _pages(source, table, select(table)):
            target.execute(table.insert(), [row._asdict() for row in rows])
        if to_postgres and (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            target.execute(select(func.setval(sequence, func.max(key))))
    reindex_if_present_format(target)
    if to_postgres:
        target.exec_driver_sql("ANALYZE")


def reindex_if_present_format(conn: Connection) -> None:
    """Today's code cannot index an older one. Its upgrade will."""
    if format_of(conn) == FORMAT:
        reindex(conn)


def reindex(conn: Connection) -> None:
    """Make the search index anew from the items."""
    index = index_for(conn)
    conn.exec_driver_sql("DROP TABLE IF EXISTS words")
    index.create(conn)
    for rows in _pages(conn, items, select(*items.c["id", "feed_id", "body"])):
        index.add(
            conn, [(item, feed, words_of(bodies.entry(conn, body))) for item, feed, body in rows]
        )


def _tables(source: Connection, target: Connection) -> list[Table]:
    """Each after those that it refers to."""
    if format_of(source) == FORMAT:
        return metadata.sorted_tables
    shared = set(inspect(source).get_table_names()) & set(inspect(target).get_table_names())
    older = MetaData()
    older.reflect(source, only=list(shared - {"words", version.name}))
    return older.sorted_tables


def _pages(
    conn: Connection, table: Table, rows: Select[*tuple[Any, ...]]
) -> Iterator[Sequence[Row[*tuple[Any, ...]]]]:
    """By primary key, so that memory stays flat however large the table is."""
    key = list(table.primary_key)
    first = rows.order_by(*key).limit(_ROWS_AT_ONCE)
    page = conn.execute(first).all()
    while page:
        yield page
        last = [page[-1]._mapping[column] for column in key]
        page = conn.execute(first.where(tuple_(*key) > tuple(last))).all()
