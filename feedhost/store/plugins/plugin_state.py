"""The state and the timers of plugins, which outlive their updates."""

from sqlalchemy import Connection, select

from feedhost.problems import FeedhostError
from feedhost.store.engine.rows import insert, upsert
from feedhost.store.schema.plugins import plugin_installs as installs
from feedhost.store.schema.plugins import plugin_state as state
from feedhost.store.schema.plugins import plugin_timers as timers


def get(conn: Connection, plugin: str, key: str) -> str | None:
    return conn.scalar(select(state.c.value).where(state.c.plugin == plugin, state.c.key == key))


def everything(conn: Connection, plugin: str) -> dict[str, str]:
    query = select(state.c.key, state.c.value).filter_by(plugin=plugin).order_by(state.c.key)
    return dict(conn.execute(query).all())


def put(conn: Connection, plugin: str, key: str, value: str | None, writer: str = "") -> None:
    """`writer` is the start of a version's digest. One that was undone may still be running."""
    undone = writer and conn.scalar(select(installs.c.undone).filter_by(name=plugin))
    if undone and undone.startswith(writer):
        raise FeedhostError("plugins.version_undone")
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
