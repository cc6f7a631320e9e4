"""Stored items that plugins have yet to work on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from feedhost.store.engine.rows import insert
from feedhost.store.schema.plugins import plugin_chores as chores


class AfterStoreTask(NamedTuple):
    item_id: int
    plugin: str
    due: float
    failures: int = 0


def add(conn: Connection, new: Iterable[AfterStoreTask]) -> None:
    """One that is waiting or under way starts afresh, since its item has changed."""
    if rows := [chore._asdict() for chore in new]:
        statement = insert(conn, chores)
        afresh = {"due": statement.excluded.due, "failures": 0}
        conn.execute(statement.on_conflict_do_update(["item_id", "plugin"], set_=afresh), rows)


def next_due(conn: Connection, plugin: str, busy: Collection[int]) -> float | None:
    """`busy` holds the items that the plugin is working on."""
    soonest = select(chores.c.due).where(*_waiting(plugin, busy)).order_by(chores.c.due)
    return conn.scalar(soonest.limit(1))


def take(
    conn: Connection, plugin: str, busy: Collection[int], now: float, lease: float, most: int
) -> list[AfterStoreTask]:
    """Due chores, which come due again after `lease` seconds unless they are settled."""
    due = select(chores).where(*_waiting(plugin, busy), chores.c.due <= now)
    oldest = due.order_by(chores.c.due).limit(most).with_for_update(skip_locked=True)
    found = [AfterStoreTask(*row) for row in conn.execute(oldest)]
    taken = [chore._replace(due=now + lease) for chore in found]
    settle(conn, zip(found, taken, strict=True))
    return taken


def settle(
    conn: Connection, changes: Iterable[tuple[AfterStoreTask, AfterStoreTask | None]]
) -> None:
    """Each chore before and after, where None ends it. One that started afresh is left alone."""
    for before, after in changes:
        if after is None:
            conn.execute(chores.delete().where(*_same(before)))
        else:
            conn.execute(chores.update().where(*_same(before)), after._asdict())


def _waiting(plugin: str, busy: Collection[int]) -> list[ColumnElement[bool]]:
    return [chores.c.plugin == plugin, chores.c.item_id.not_in(busy)]


def _same(chore: AfterStoreTask) -> list[ColumnElement[bool]]:
    return [chores.c[name] == value for name, value in chore._asdict().items()]
