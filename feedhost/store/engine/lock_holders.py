"""Who holds the locks of locks.py. Quick commands ask this, so it does not import Twisted."""

from sqlalchemy import ColumnElement, Connection, Double, cast, extract, func, select

from feedhost.store.schema.cluster import locks

LEASE = 10  # seconds

DAEMON = "daemon:"  # followed by its name: each daemon holds one, to be counted
NETWORK = "network:"  # followed by the name of a chat network, a destination or the console

NOW = cast(extract("epoch", func.clock_timestamp()), Double)
# One that ends too far ahead was taken before the server's clock was set back.
LIVE: ColumnElement[bool] = locks.c.until.between(NOW, NOW + 2 * LEASE)


def holders(conn: Connection, kind: str) -> dict[str, str] | None:
    """Who holds each lock of this kind, by the rest of its name. None on SQLite."""
    if conn.dialect.name == "sqlite":
        return None
    live = select(locks.c.name, locks.c.holder).where(locks.c.name.startswith(kind), LIVE)
    return {name.removeprefix(kind): holder for name, holder in conn.execute(live)}
