"""A plugin's state as it was before an update ran any code."""

import secrets

from sqlalchemy import Connection, Select, literal, select

from feedhost.store.schema.plugins import plugin_installs as installs
from feedhost.store.schema.plugins import plugin_snapshots as snapshots
from feedhost.store.schema.plugins import plugin_state as state


def take(conn: Connection, plugin: str) -> str:
    """No writer overlaps this, so every key is of one moment. Returns the snapshot's name."""
    name = secrets.token_hex(8)
    copy = select(literal(name), *state.c["plugin", "key", "value"]).where(state.c.plugin == plugin)
    conn.execute(snapshots.insert().from_select(["snapshot", "plugin", "key", "value"], copy))
    conn.execute(installs.update().filter_by(name=plugin).values(undone=None))
    return name


def restore(conn: Connection, plugin: str, name: str) -> None:
    conn.execute(state.delete().filter_by(plugin=plugin))
    conn.execute(state.insert().from_select(["plugin", "key", "value"], _rows(plugin, name)))


def is_current(conn: Connection, plugin: str, name: str) -> bool:
    """Whether the state is still the same as the snapshot."""
    then = _rows(plugin, name)
    now = select(*state.c["plugin", "key", "value"]).filter_by(plugin=plugin)
    differences = (now.except_(then), then.except_(now))
    return not any(conn.execute(each.limit(1)).first() for each in differences)


def delete(conn: Connection, plugin: str, name: str) -> None:
    """Unless the install has come to need it."""
    if name != conn.scalar(select(installs.c.snapshot).filter_by(name=plugin)):
        conn.execute(snapshots.delete().filter_by(plugin=plugin, snapshot=name))


def keep_only(conn: Connection, plugin: str, name: str | None) -> None:
    others = snapshots.c.snapshot.is_distinct_from(name)
    conn.execute(snapshots.delete().where(snapshots.c.plugin == plugin, others))


def _rows(plugin: str, name: str) -> Select[str, str, str]:
    return select(*snapshots.c["plugin", "key", "value"]).filter_by(plugin=plugin, snapshot=name)
