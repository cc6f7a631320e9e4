"""The hooks of plugins that keep failing."""

from itertools import starmap

from msgspec import Struct, structs
from sqlalchemy import Connection, select

from feedhost.problems import Problem
from feedhost.store.engine.rows import columns, insert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.plugins import plugin_failures as failures
from feedhost.store.schema.plugins import plugin_installs as installs


class Failure(Struct, frozen=True):
    plugin: str
    kind: str
    hook: str
    problem: Problem

    def __str__(self) -> str:
        return str(Problem("plugin_host.note", {"name": self.plugin}, self.summary))

    @property
    def summary(self) -> Problem:
        kind = "route" if self.kind == "web" else self.kind
        return Problem("plugins.keeps_failing", {"kind": kind, "hook": self.hook}, self.problem)


def everything(conn: Connection) -> list[Failure]:
    query = select(*columns(failures, Failure)).order_by(*failures.primary_key)
    return list(starmap(Failure, conn.execute(query)))


def add(conn: Connection, failure: Failure) -> bool:
    """Whether this is news of an installed plugin."""
    if not conn.scalar(select(installs.c.name).filter_by(name=failure.plugin)):
        return False
    signal(conn, Topic.PLUGINS)
    adding = insert(conn, failures).values(structs.asdict(failure)).on_conflict_do_nothing()
    return conn.scalar(adding.returning(failures.c.plugin)) is not None


def clear(conn: Connection, plugin: str, /, **hook: str) -> None:
    conn.execute(failures.delete().filter_by(plugin=plugin, **hook))
    signal(conn, Topic.PLUGINS)
