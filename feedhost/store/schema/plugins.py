"""What plugins keep, and which are installed."""

from sqlalchemy import Column, Double, Table, Text

from feedhost.store.schema.base import metadata

plugin_state = Table(
    "plugin_state",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# The last firing of each timer, which only one daemon gets to claim.
plugin_timers = Table(
    "plugin_timers",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("timer", Text, primary_key=True),
    Column("due", Double, nullable=False),
)
