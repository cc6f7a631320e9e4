"""Keeps a user's place in an episode."""

from sqlalchemy import Connection

from feedhost.actions.item_lists import visible_items
from feedhost.config.duration import DAY
from feedhost.store.readers import playback
from feedhost.store.readers.users import User

MOST_PLAYERS = 100  # of one item
MOST_SECONDS = 30 * DAY


def save_position(
    conn: Connection, user: User, item_id: int, player: int, seconds: int, now: float
) -> None:
    """Passes over an item that the user may no longer see."""
    if player < MOST_PLAYERS and visible_items(conn, user, [item_id], now):
        playback.save(conn, user.id, item_id, player, min(seconds, MOST_SECONDS))
