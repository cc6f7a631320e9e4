"""What lets a reader go back: to before "mark all as read", and to where an episode stopped."""

from sqlalchemy import Column, Integer, Table, Text

from feedhost.store.schema.base import metadata, owned_by

# The items that a user's last "mark all as read" found unread.
marked_read = Table(
    "marked_read",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    owned_by("feed_id", "feeds", primary_key=True, index=True),
    Column("token", Text, nullable=False),  # the same in all rows of one marking
    Column("item_ids", Text, nullable=False),  # see store/announcing/id_ranges.py
)

playback = Table(
    "playback",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    owned_by("item_id", "items", primary_key=True, index=True),
    Column("player", Integer, primary_key=True, autoincrement=False),  # the item's first is 0
    Column("seconds", Integer, nullable=False),
    sqlite_with_rowid=False,
)
