"""Web users, what they have read, and mixes. Times are Unix seconds."""

from sqlalchemy import Column, Double, Integer, Table, Text
from sqlalchemy import UniqueConstraint as Unique

from feedhost.store.schema.base import Id, flag, metadata, owned_by, tally
from feedhost.store.schema.values import RoomColumn

users = Table(
    "users",
    metadata,
    Column("id", Id, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("room", RoomColumn, nullable=False, unique=True),  # whose subscriptions they read
    Column("password", Text),  # an Argon2 hash; NULL if only identities open it
    # The identity that made the account. Unlinking it escapes neither a bar nor a limit.
    Column("made_by", Text, unique=True),
    flag("admin"),
    Column("text_size", Text, nullable=False, server_default="medium"),
    Column("theme", Text, nullable=False, server_default="auto"),
    Column("seen", Id),  # the last item stored when they last looked
    Column("seen_at", Double),
    Column("left_off", Id),  # what `seen` was when this visit began
    flag("barred"),
    Column("language", Text),  # NULL follows the browser
    sqlite_autoincrement=True,
)

# Identities whose account was removed, and who may not make another.
removed_identities = Table(
    "removed_identities",
    metadata,
    Column("identity", Text, primary_key=True),
)

# Tokens are kept as hashes, so that a copy of the database opens no account.
sessions = Table(
    "sessions",
    metadata,
    Column("token", Text, primary_key=True),
    owned_by("user_id", "users", index=True),
    Column("expires", Double, nullable=False),
    Column("identity", Text),  # that opened it; NULL if a password did
)

# The one-time link of an invitation or a reset, with which a user chooses a password.
password_links = Table(
    "password_links",
    metadata,
    Column("token", Text, primary_key=True),
    owned_by("user_id", "users", unique=True),
    Column("expires", Double, nullable=False),
)

# Who was an operator of which room when they said `login`, and so may open its page.
room_operators = Table(
    "room_operators",
    metadata,
    Column("identity", Text, primary_key=True),
    Column("room", RoomColumn, primary_key=True),
    # As in their message, to follow their rank by. NULL where the network does not show it.
    Column("address", Text),
    Column("origin", Text),
    Column("expires", Double, nullable=False),
)

# One-time links to log in from chat, and to make the first admin.
tickets = Table(
    "tickets",
    metadata,
    Column("token", Text, primary_key=True),
    Column("identity", Text),  # of who asked in chat; NULL makes the first admin
    Column("expires", Double, nullable=False),
)

# Recent tries at a password, by who tried and whose it was.
throttles = Table(
    "throttles",
    metadata,
    Column("key", Text, primary_key=True),
    tally("tries"),
    Column("expires", Double, nullable=False, index=True),
)

# A user has read a feed's items up to and including this id, and those in `reads` besides.
read_marks = Table(
    "read_marks",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    owned_by("feed_id", "feeds", primary_key=True, index=True),
    Column("upto", Id, nullable=False),
    sqlite_with_rowid=False,
)

reads = Table(
    "reads",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    Column("feed_id", Id, primary_key=True, autoincrement=False),  # the item's, for counting
    owned_by("item_id", "items", primary_key=True, index=True),
    sqlite_with_rowid=False,
)

# A flagged item is never pruned, and stays readable by its user after they unsubscribe.
flags = Table(
    "flags",
    metadata,
    owned_by("user_id", "users", primary_key=True),
    owned_by("item_id", "items", primary_key=True, index=True),
    Column("removed_at", Double),  # the row stays a while, so that unflagging can be undone
    sqlite_with_rowid=False,
)

searches = Table(
    "searches",
    metadata,
    Column("id", Id, primary_key=True),
    owned_by("user_id", "users"),
    Column("query", Text, nullable=False),
    Unique("user_id", "query"),
)

# A mix's feeds are the subscriptions of the room +NAME.
mixes = Table(
    "mixes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("query", Text),
    Column("cap", Integer, nullable=False),  # items from each feed
    flag("public"),
    owned_by("user_id", "users", nullable=True),  # NULL for the operator's
    Column("uid", Text, nullable=False),  # random; by it a mix knows its own items in another's
    Column("changed_at", Double, nullable=False, server_default="0"),
)
