"""Where each user stopped in an item's sound or video."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from feedhost.store.engine.rows import among, upsert
from feedhost.store.schema.reading import playback


def save(conn: Connection, user_id: int, item_id: int, player: int, seconds: int) -> None:
    key = {"user_id": user_id, "item_id": item_id, "player": player}
    if seconds:
        upsert(conn, playback, **key, seconds=seconds)
    else:
        conn.execute(playback.delete().filter_by(**key))


def get(conn: Connection, user_id: int, item_ids: Collection[int]) -> dict[tuple[int, int], int]:
    """Seconds, by item and player."""
    rows = conn.execute(
        select(*playback.c["item_id", "player", "seconds"]).where(
            playback.c.user_id == user_id, among(playback.c.item_id, item_ids)
        )
    )
    return {(item_id, player): seconds for item_id, player, seconds in rows}
