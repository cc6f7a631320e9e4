"""What `apply` remembers of a setup file."""

from sqlalchemy import Column, Table, Text

from feedhost.store.schema.base import metadata, owned_by

# Values that were given by a reference. `dump` prints the reference again, and never the value.
secret_references = Table(
    "secret_references",
    metadata,
    Column("place", Text, primary_key=True),
    owned_by("feed_id", "feeds", nullable=True, index=True),
    Column("written", Text, nullable=False),
    Column("digest", Text, nullable=False),  # of what it stood for
)
