"""The ids of recent messages on plugins' networks, which may pass one on again after a crash."""

from sqlalchemy import Connection

from feedhost.config.duration import DAY
from feedhost.store.content.entry_hashes import digest
from feedhost.store.engine.rows import insert
from feedhost.store.schema.cluster import heard


def is_new(conn: Connection, network: str, message_id: str, now: float) -> bool:
    """True once for each id."""
    conn.execute(heard.delete().where(heard.c.heard_at < now - DAY))
    row = insert(conn, heard).values(id=digest(f"{network} {message_id}".encode()), heard_at=now)
    return conn.scalar(row.on_conflict_do_nothing().returning(heard.c.id)) is not None
