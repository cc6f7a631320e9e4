"""Changes many of a room's subscriptions with one statement."""

from collections.abc import Collection

from sqlalchemy import Connection

from feedhost.store.rows import among
from feedhost.store.schema.rooms import subscriptions


def change_many(
    conn: Connection, /, room: str, feed_ids: Collection[int], **values: object
) -> None:
    chosen = subscriptions.c.room == room, among(subscriptions.c.feed_id, feed_ids)
    conn.execute(subscriptions.update().where(*chosen).values(values))
