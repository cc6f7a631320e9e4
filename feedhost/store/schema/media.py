"""What the web reader keeps to show pictures and icons from its own address."""

from sqlalchemy import Column, Double, Integer, LargeBinary, Table, Text

from feedhost.store.schema.base import metadata, owned_by

# One row. It is here so that every daemon, and a restored backup, has the same key.
media_key = Table(
    "media_key",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("key", LargeBinary, nullable=False),
)

icons = Table(
    "icons",
    metadata,
    owned_by("feed_id", "feeds", primary_key=True),
    Column("site", Text, index=True),  # NULL if it is private, so that no other feed shares it
    Column("due", Double, nullable=False),  # when to look again
    Column("name", Text, index=True),  # in its address; NULL, like the rest, if none was found
    Column("type", Text),
    Column("data", LargeBinary),
)
