"""Who wants which feed, and what is waiting to be said."""

import time

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
    text,
)
from sqlalchemy import UniqueConstraint as Unique

from feedhost.store.schema.base import Id, flag, metadata, owned_by, tally
from feedhost.store.schema.feeds import counters
from feedhost.store.schema.values import ProblemColumn, RoomColumn

_OF_MIX = text("member_id IS NOT NULL")
_LAST_ITEM = func.coalesce(
    select(counters.c.value).where(counters.c.name == "items").scalar_subquery(), 0
)

subscriptions = Table(
    "subscriptions",
    metadata,
    Column("id", Id, primary_key=True),
    Column("room", RoomColumn, nullable=False),
    owned_by("feed_id", "feeds", index=True),
    Column("name", Text, nullable=False),
    Column("folder", Text),
    flag("announce", default=True),
    Column("filter", Text),
    Column("template", Text),
    Column("interval", Double),
    flag("edits"),
    Column("notice", Boolean),  # NULL for the custom of the room's network
    Column("digest", Text),  # hourly, daily or off; NULL leaves it to the room
    Column("title", Text),  # as the room's own list gave it, like `site`
    Column("site", Text),
    Column("other_folders", Text),  # one to a line
    flag("trusted"),  # the operator named the address
    Column("private", Boolean),  # NULL leaves it to the look of the address
    Column("paused_until", Double),
    Column("since_item", Id, default=_LAST_ITEM),  # items up to this id were there before it
    # For apps, which ask what has changed: a feed that others follow comes with old items.
    Column("changed_at", Double, default=time.time, onupdate=time.time),
    Unique("room", "name"),
    Unique("room", "feed_id"),
    sqlite_autoincrement=True,
)

# Who used to follow a feed, and so may come back to it wherever it has moved.
past_subscriptions = Table(
    "past_subscriptions",
    metadata,
    owned_by("feed_id", "feeds", primary_key=True),
    Column("room", RoomColumn, primary_key=True, index=True),
    Column("private", Boolean),
)

rooms = Table(
    "rooms",
    metadata,
    Column("room", RoomColumn, primary_key=True),
    Column("joined", Boolean),  # NULL leaves it to the config file
    Column("key", Text),
    Column("paused_until", Double),
    Column("quiet_from", Integer),  # minutes after midnight
    Column("quiet_until", Integer),
    Column("timezone", Text, nullable=False, server_default="UTC"),
    Column("digest_minute", Integer),  # after midnight; NULL if the room has no digest
    Column("digest_weekday", Integer),  # 0 is Monday; NULL for every day
    Column("language", Text),  # NULL for English
)

private_chats = Table(
    "private_chats",
    metadata,
    Column("place", RoomColumn, primary_key=True),
    Column("language", Text, nullable=False),
    Column("chosen_at", Double, nullable=False),
)

watches = Table(
    "watches",
    metadata,
    Column("id", Id, primary_key=True),
    Column("room", RoomColumn, nullable=False, index=True),
    Column("query", Text, nullable=False),
    Column("mention", Text),
    flag("urgent"),  # quiet hours do not hold its matches back
)

# The feed that stands for a mix in rooms' subscriptions.
mix_feeds = Table(
    "mix_feeds",
    metadata,
    owned_by("feed_id", "feeds", primary_key=True, autoincrement=False),
    Column("mix", Text, ForeignKey("mixes.name", ondelete="CASCADE"), nullable=False, unique=True),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("room", RoomColumn, nullable=False),
    owned_by("subscription_id", "subscriptions"),
    Column("item_id", Id),  # the first of `items`
    Column("kind", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("text", Text),
    Column("place", BigInteger),  # the row that it follows in the queue, if not the last
    Column("fold", Text, index=True),  # an unguessable name for the rows folded together
    flag("asked"),  # for with `more`, so it is neither folded again nor held back
    Column("queued_at", Double, nullable=False),
    Column("not_before", Double, nullable=False, server_default="0"),
    tally("refusals"),
    Column("error", ProblemColumn),
    Column("sent_at", Double),
    Column("last_item_id", Id),
    Column("items", Text),  # see store/announcing/id_ranges.py
    Column("size", Integer, nullable=False, server_default="1"),  # in lines
    owned_by(
        "member_id", "feeds", nullable=True
    ),  # the items' feed, if the subscription is to a mix
    flag("doubled"),  # the room gets the same items through another subscription too
    flag("urgent"),
    Index("outbox_by_member", "member_id", sqlite_where=_OF_MIX),
    Index("outbox_by_state", "state", "room"),
    Index("outbox_by_item", "subscription_id", "item_id"),
    sqlite_autoincrement=True,
)

# How each network and room is doing, kept here so that any process can report it.
connections = Table(
    "connections",
    metadata,
    Column("name", RoomColumn, primary_key=True),
    Column("trouble", ProblemColumn),
    Column("since", Double, nullable=False),
)
