"""Stored items that plugins have yet to work on."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from feedhost.store.engine.rows import insert
from feedhost.store.schema.plugins import after_store_tasks as tasks


class AfterStoreTask(NamedTuple):
    item_id: int
    plugin: str
    due: float
    failures: int = 0


def add(conn: Connection, new: Iterable[AfterStoreTask]) -> None:
    """One that is waiting or under way starts afresh, since its item has changed."""
    if rows := [task._asdict() for task in new]:
        statement = insert(conn, tasks)
        afresh = {"due": statement.excluded.due, "failures": 0}
        conn.execute(statement.on_conflict_do_update(["item_id", "plugin"], set_=afresh), rows)


def next_due(conn: Connection, plugin: str, busy: Collection[int]) -> float | None:
    """`busy` holds the items that the plugin is working on."""
    soonest = select(tasks.c.due).where(*_waiting(plugin, busy)).order_by(tasks.c.due)
    return conn.scalar(soonest.limit(1))


def take(
    conn: Connection, plugin: str, busy: Collection[int], now: float, lease: float, most: int
) -> list[AfterStoreTask]:
    """Due tasks, which come due again after `lease` seconds unless they are settled."""
    due = select(tasks).where(*_waiting(plugin, busy), tasks.c.due <= now)
    oldest = due.order_by(tasks.c.due).limit(most).with_for_update(skip_locked=True)
    found = [AfterStoreTask(*row) for row in conn.execute(oldest)]
    taken = [task._replace(due=now + lease) for task in found]
    settle(conn, zip(found, taken, strict=True))
    return taken


def settle(
    conn: Connection, changes: Iterable[tuple[AfterStoreTask, AfterStoreTask | None]]
) -> None:
    """Each task before and after, where None ends it. One that started afresh is left alone."""
    for before, after in changes:
        if after is None:
            conn.execute(tasks.delete().where(*_same(before)))
        else:
            conn.execute(tasks.update().where(*_same(before)), after._asdict())


def _waiting(plugin: str, busy: Collection[int]) -> list[ColumnElement[bool]]:
    return [tasks.c.plugin == plugin, tasks.c.item_id.not_in(busy)]


def _same(task: AfterStoreTask) -> list[ColumnElement[bool]]:
    return [tasks.c[name] == value for name, value in task._asdict().items()]
