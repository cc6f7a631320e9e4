"""What became of the items that a room was not told one by one."""

from sqlalchemy import BigInteger, Column, Double, Integer, Table, Text

from feedhost.store.schema.base import Id, flag, metadata, owned_by
from feedhost.store.schema.values import RoomColumn

# A row holds a day's items of one feed that met one fate for one reason.
fates = Table(
    "fates",
    metadata,
    Column("room", RoomColumn, primary_key=True),  # empty for all of the feed's rooms
    owned_by("feed_id", "feeds", primary_key=True, index=True),
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("reason", BigInteger, primary_key=True, autoincrement=False),  # a hash of the next three
    Column("fate", Text, nullable=False),
    Column("cause", Text),  # the query, or the other feed's name
    flag("edit"),  # it is about a later version of the items
    Column("items", Text, nullable=False),  # see store/announcing/id_ranges.py
    Column("at", Double, nullable=False),  # the latest of them
)

# Entries that a plugin kept from being stored.
dropped_items = Table(
    "dropped_items",
    metadata,
    Column("item_id", Id, primary_key=True, autoincrement=False),
    owned_by("feed_id", "feeds", index=True),
    Column("plugin", Text, nullable=False),
    Column("title", Text),
    Column("link", BigInteger),  # a hash
    Column("found", Double, nullable=False),
)

# The items on the page of an "and 45 more" or of a digest. It outlasts the subscription.
fold_pages = Table(
    "fold_pages",
    metadata,
    Column("id", Id, primary_key=True),
    Column("fold", Text, nullable=False, index=True),  # unguessable, like `digest`
    Column("digest", Text, index=True),
    owned_by("feed_id", "feeds", index=True),
    Column("items", Text, nullable=False),
    Column("item_id", Id, nullable=False),  # the first of `items`
    Column("last_item_id", Id, nullable=False),
    flag("private"),  # the owner of the mix that they came through has marked the feed so
    Column("made_at", Double, nullable=False),
)
