"""What web users have chosen not to see of a feed."""

from sqlalchemy import Column, Table, Text

from feedhost.store.schema.base import Id, metadata, owned_by

own_filters = Table(
    "own_filters",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    owned_by("feed_id", "feeds", primary_key=True, index=True),
    Column("query", Text, nullable=False),
    Column("upto", Id, nullable=False),  # later items have yet to be judged
    sqlite_with_rowid=False,
)

# Those that failed the filter. A row above `upto`, or with no filter, means nothing.
hidden_items = Table(
    "hidden_items",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    Column("feed_id", Id, primary_key=True, autoincrement=False),  # the item's, for counting
    owned_by("item_id", "items", primary_key=True, index=True),
    sqlite_with_rowid=False,
)
