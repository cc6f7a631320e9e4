"""The state and the timers of plugins, which outlive their updates."""

from sqlalchemy import Connection, select

from feedhost.store.engine.rows import insert, upsert
from feedhost.store.schema.plugins import plugin_state as state
from feedhost.store.schema.plugins import plugin_timers as timers


def get(conn: Connection, plugin: str, key: str) -> str | None:
    return conn.scalar(select(state.c.value).where(state.c.plugin == plugin, state.c.key == key))


def put(conn: Connection, plugin: str, key: str, value: str | None) -> None:
    if value is None:
        conn.execute(state.delete().where(state.c.plugin == plugin, state.c.key == key))
    else:
        upsert(conn, state, plugin=plugin, key=key, value=value)


def claim_timer(conn: Connection, plugin: str, timer: str, due: float) -> bool:
    claim = insert(conn, timers).values(plugin=plugin, timer=timer, due=due)
    claim = claim.on_conflict_do_update(
        ["plugin", "timer"], set_={"due": due}, where=timers.c.due != due
    )
    return conn.scalar(claim.returning(timers.c.due)) is not None
