"""How far each running daemon has followed the changes to each plugin."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from feedhost.problems import Problem
from feedhost.store.engine import lock_holders
from feedhost.store.engine.rows import upsert
from feedhost.store.schema.plugins import plugin_followers as followers
from feedhost.store.schema.plugins import plugin_installs as installs

ONLY_DAEMON = ""  # on SQLite, where daemons have no names


def note(
    conn: Connection, daemon: str, plugin: str, revision: str | None, problem: Problem | None
) -> None:
    if running := lock_holders.holders(conn, lock_holders.DAEMON):
        conn.execute(followers.delete().where(followers.c.daemon.not_in(list(running))))
    upsert(conn, followers, daemon=daemon, plugin=plugin, revision=revision, problem=problem)


def forget(conn: Connection, daemon: str, plugin: str) -> None:
    conn.execute(followers.delete().filter_by(daemon=daemon, plugin=plugin))


def plugins_of(conn: Connection, daemon: str) -> set[str]:
    return set(conn.scalars(select(followers.c.plugin).filter_by(daemon=daemon)))


def progress(conn: Connection, daemons: Collection[str], plugin: str) -> tuple[bool, list[Problem]]:
    """Whether all of these daemons have seen the latest change, and why any could not follow."""
    query = select(followers.c.revision, followers.c.problem).filter_by(plugin=plugin)
    rows = conn.execute(query.where(followers.c.daemon.in_(list(daemons)))).all()
    install = conn.execute(select(installs.c.revision).filter_by(name=plugin)).first()
    if not install:
        return not rows, []
    problems = [problem for revision, problem in rows if revision == install.revision]
    return len(problems) == len(daemons), list(filter(None, problems))
