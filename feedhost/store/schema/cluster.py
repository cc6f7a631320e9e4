"""How processes that share a database keep out of each other's way."""

from sqlalchemy import BigInteger, Column, Double, Table, Text

from feedhost.store.schema.base import Id, metadata
from feedhost.store.schema.values import RoomColumn

# See store/engine/locks.py.
locks = Table(
    "locks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("until", Double, nullable=False),  # by the database server's clock
)

# Lines from a process that could not say them itself.
relayed = Table(
    "relayed",
    metadata,
    Column("id", Id, primary_key=True),
    Column("place", RoomColumn),  # NULL for the owners
    Column("text", Text, nullable=False),
    Column("queued_at", Double, nullable=False),
)

# See store/announcing/heard.py.
heard = Table(
    "heard",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("heard_at", Double, nullable=False, index=True),
)
