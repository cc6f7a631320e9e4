"""What plugins keep, and which are installed."""

from sqlalchemy import Column, Double, ForeignKey, Index, LargeBinary, Table, Text

from feedhost.store.schema.base import flag, metadata, owned_by, tally
from feedhost.store.schema.values import ProblemColumn

plugin_state = Table(
    "plugin_state",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Items that wait for a plugin's after_store hook.
after_store_tasks = Table(
    "plugin_chores",
    metadata,
    owned_by("item_id", "items", primary_key=True),
    Column("plugin", Text, primary_key=True),
    Column("due", Double, nullable=False),
    tally("failures"),
    Index("plugin_chores_by_plugin", "plugin", "due"),
)

# The last firing of each timer, which only one daemon gets to claim.
plugin_timers = Table(
    "plugin_timers",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("timer", Text, primary_key=True),
    Column("due", Double, nullable=False),
)

# What is installed. The folders in the home are unpacked from here.
plugin_installs = Table(
    "plugin_installs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("previous", Text),  # the digest that a rollback returns to
    Column("since", Double, nullable=False),
    Column("policy", Text, nullable=False),
    Column("available", Text),  # a newer version that has not been installed
    Column("served", Text),  # the digest that a daemon last switched to
)

# Each installed plugin's current and previous version.
plugin_versions = Table(
    "plugin_versions",
    metadata,
    Column("plugin", Text, ForeignKey("plugin_installs.name", ondelete="CASCADE"), nullable=False),
    Column("digest", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("description", Text, nullable=False),
    Column("origin", Text, nullable=False),
    Column("manifest", Text, nullable=False),
    Column("declarations", Text, nullable=False),
    Column("bundle", LargeBinary, nullable=False),
)

# Versions that were rolled back, and that no update brings again.
plugin_refusals = Table(
    "plugin_refusals",
    metadata,
    Column(
        "plugin", Text, ForeignKey("plugin_installs.name", ondelete="CASCADE"), primary_key=True
    ),
    Column("version", Text, primary_key=True),
)

# What is wrong with a plugin's updates, or with the update server, and whether the owners know.
plugin_problems = Table(
    "plugin_troubles",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("text", ProblemColumn, nullable=False),
    flag("told"),
)
