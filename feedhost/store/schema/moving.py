"""Accounts that are copied from another reader. Times are Unix seconds.

Feeds and items are named without foreign keys: that one was copied is remembered after it is gone,
so that copying again does not bring it back.
"""

from sqlalchemy import BigInteger, Column, Double, Table, Text
from sqlalchemy import UniqueConstraint as Unique

from feedhost.store.schema.base import Id, flag, metadata, owned_by
from feedhost.store.schema.values import ProblemColumn

# Each user's latest run.
moves = Table(
    "moves",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    Column("run", Text),  # random, and NULL once it has ended; only this run may write
    Column("address", Text, nullable=False),
    Column("login", Text, nullable=False),
    Column("progress", Text, nullable=False),  # JSON
    Column("alive_at", Double, nullable=False),
    Column("error", ProblemColumn),
)

moved_feeds = Table(
    "moved_feeds",
    metadata,
    Column("id", Id, primary_key=True),
    owned_by("user_id", "users"),
    Column("key", BigInteger, nullable=False),  # a hash of its address
    flag("added"),  # the user did not follow it here before
    Column("feed_id", Id, index=True),  # NULL until it is subscribed to
    Column("copies_id", Id),  # the feed, followed by nobody, that holds copies of starred items
    Column("awaited_until", Double),  # polls look for its items, up to the first after this time
    Column("read_before", BigInteger),  # older items that the other reader lacks count as read
    Column("marked_before", BigInteger),  # what `read_before` was when it was last applied
    Unique("user_id", "key"),
)

moved_items = Table(
    "moved_items",
    metadata,
    Column("id", Id, primary_key=True),
    owned_by("moved_feed_id", "moved_feeds", index=True),
    *(Column(part, BigInteger) for part in ("link", "title", "text", "date")),
    flag("read"),
    flag("starred"),
    flag("marked"),  # `read` has been applied, so the rest is up to the user
    flag("flagged"),  # and `starred`
    Column("item_id", Id),  # the same item as our own poll found it
    Column("copy_id", Id),
)
