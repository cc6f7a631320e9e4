"""What a change of address or an ended subscription leaves behind. Times are Unix seconds."""

from sqlalchemy import BigInteger, Column, Double, Table, Text

from feedhost.store.schema.base import Id, flag, metadata, owned_by
from feedhost.store.schema.values import RoomColumn

# Feeds whose earlier items are still being copied from another. See store/content/history.py.
history_copies = Table(
    "history_copies",
    metadata,
    owned_by("feed_id", "feeds", primary_key=True, autoincrement=False),
    owned_by("source_id", "feeds", index=True),
    Column("next_item", Id, nullable=False),  # the source's items up to this id remain
    Column("next_copy", Id, nullable=False),  # the id that the last of those will get
)

# For copies in a mix, the id under which it may have published them.
first_ids = Table(
    "first_ids",
    metadata,
    owned_by("item_id", "items", primary_key=True, autoincrement=False),
    Column("first_id", Id, nullable=False),
)

# Subscriptions that can be brought back.
ended_subscriptions = Table(
    "ended_subscriptions",
    metadata,
    owned_by("feed_id", "feeds", primary_key=True),
    Column("room", RoomColumn, primary_key=True, index=True),
    Column("name", Text, nullable=False),
    Column("settings", Text, nullable=False),  # the subscription's other columns, as JSON
    Column("ended_at", Double, nullable=False, index=True),
    flag("by_room"),  # and not by the operator
    Column("last_item", Id),  # later items are news to the room; NULL if the feed was not read yet
    Column("oldest", BigInteger),  # the feed's, at that time
    Column("unsaid", Text),  # the items that were waiting; see store/announcing/id_ranges.py
)

# How each web user's feeds were before their last change to several at once.
bulk_changes = Table(
    "bulk_changes",
    metadata,
    owned_by("user_id", "users", primary_key=True, autoincrement=False),
    Column("token", Text, nullable=False),
    Column("before", Text, nullable=False),  # see actions/bulk_changes.py
)
