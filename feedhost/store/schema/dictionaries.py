"""What items are compressed with. See store/content/bodies.py."""

from sqlalchemy import BigInteger, Column, LargeBinary, Table

from feedhost.store.schema.base import Id, metadata

dictionaries = Table(
    "dictionaries",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),  # as a body's header has it
    Column("first_item", Id, nullable=False),  # the id that items had reached when it was made
    Column("content", LargeBinary, nullable=False),
)
