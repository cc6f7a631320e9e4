"""The few ways of reading and writing rows that Core does not spell the same everywhere."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct
from sqlalchemy import Column, ColumnElement, Connection, Dialect, Table, bindparam
from sqlalchemy.dialects import sqlite
from sqlalchemy.types import UserDefinedType

T = TypeVar("T")

_VALUES_PER_STATEMENT = 10_000  # SQLite binds 32,766 at most


def columns(table: Table, shape: type[Struct]) -> list[Column[Any]]:
    """The columns to select, so that `shape(*row)` builds the value."""
    return [table.c[name] for name in shape.__struct_fields__ if name in table.c]


def chunks(values: Iterable[T], size: int = _VALUES_PER_STATEMENT) -> Iterator[list[T]]:
    whole = list(values)
    return (whole[start : start + size] for start in range(0, len(whole), size))


def among(column: ColumnElement[int], ids: Collection[int]) -> ColumnElement[bool]:
    """`column IN ids`, written out, since there may be more ids than can be bound."""
    return _in(column, bindparam(None, tuple(ids), type_=_Ids, literal_execute=True))


def among_given(column: ColumnElement[int], name: str = "ids") -> ColumnElement[bool]:
    """`among`, for a statement that is built once and given a list each time that it runs.

    Building a statement takes several times as long as running a simple one.
    """
    return _in(column, bindparam(name, type_=_Ids, literal_execute=True))


def _in(column: ColumnElement[int], ids: ColumnElement[Collection[int]]) -> ColumnElement[bool]:
    return column.bool_op("IN")(ids)


class _Ids(UserDefinedType[Collection[int]]):
    """Writes a list of ids in one go, where Core's own takes twenty times as long."""

    cache_ok = True

    def literal_processor(self, dialect: Dialect) -> Callable[[Collection[int]], str]:
        return lambda ids: f"({','.join(['%d'] * len(ids)) % tuple(ids) or 'SELECT 0 WHERE 0 = 1'})"


def insert(conn: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_nothing()` and `on_conflict_do_update(columns, ...)`."""
    if conn.dialect.name == "sqlite":
        return sqlite.insert(table)
    from feedhost.store.engine.postgres import Insert

    return Insert(table)


def upsert(conn: Connection, table: Table, **values: object) -> None:
    """Insert a row, or change these columns of the one that has the same primary key."""
    keys = table.primary_key.columns.keys()
    changes = {name: value for name, value in values.items() if name not in keys}
    conn.execute(insert(conn, table).values(values).on_conflict_do_update(keys, set_=changes))


def insert_tuples(conn: Connection, table: Table, rows: Sequence[tuple[object, ...]]) -> None:
    """Insert whole rows in column order, at a third of the cost of Core's dictionaries."""
    if rows:
        slots = ",".join(["?" if conn.dialect.paramstyle == "qmark" else "%s"] * len(table.c))
        names = ",".join(table.c.keys())
        conn.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({slots})", list(rows))
