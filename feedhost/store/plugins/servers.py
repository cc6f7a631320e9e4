"""The update servers that `plugin trust` has added."""

from sqlalchemy import Connection, select

from feedhost.store.engine.rows import upsert
from feedhost.store.schema.plugins import plugin_problems as problems
from feedhost.store.schema.plugins import plugin_servers as servers


def everything(conn: Connection) -> dict[str, bytes]:
    """Each one's first root.json, by its URL."""
    query = select(servers.c.url, servers.c.root).order_by(servers.c.url)
    return dict(conn.execute(query).all())


def add(conn: Connection, url: str, root: bytes) -> None:
    upsert(conn, servers, url=url, root=root)


def remove(conn: Connection, url: str) -> None:
    conn.execute(servers.delete().filter_by(url=url))
    conn.execute(problems.delete().filter_by(subject=url))
