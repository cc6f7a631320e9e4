"""What apps need: their tokens, ids for folders, and when items changed."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text
from sqlalchemy import UniqueConstraint as Unique

from feedhost.store.schema.base import Id, flag, metadata, owned_by
from feedhost.store.schema.feeds import items

app_tokens = Table(
    "app_tokens",
    metadata,
    Column("id", Id, primary_key=True),  # in media addresses, so never used twice
    owned_by("user_id", "users"),
    Column("label", Text, nullable=False),
    Column("token", Text, nullable=False, unique=True),  # a hash
    Column("made_at", Double, nullable=False),
    Column("used_at", Double),
    Unique("user_id", "label"),
    sqlite_autoincrement=True,
)

# A folder is a name on subscriptions. Miniflux's API needs a number for it, and empty ones.
categories = Table(
    "categories",
    metadata,
    Column("id", Id, primary_key=True),
    owned_by("user_id", "users"),
    Column("folder", Text, nullable=False),  # empty for the feeds that are in none
    flag("kept"),  # an app made it, so it is listed even with no feeds
    Unique("user_id", "folder"),
    sqlite_autoincrement=True,
)

# When a user last marked or flagged an item. Written only for users who have a token.
item_changes = Table(
    "item_changes",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    owned_by("item_id", "items", primary_key=True, index=True),
    Column("at", BigInteger, nullable=False),
    Index("item_changes_by_time", "user_id", "at"),
    sqlite_with_rowid=False,
)

_EDITED = items.c.edited.is_not(None)
Index("items_by_found", items.c.found)
Index("items_by_edited", items.c.edited, sqlite_where=_EDITED)
