"""What plugins keep, and which are installed."""

from sqlalchemy import Column, Double, ForeignKey, Index, Integer, LargeBinary, Table, Text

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
    Column("asks", Text),  # the further permissions that `available` waits for, between spaces
    Column("revision", Text),  # random, and new with each change that daemons must follow
    Column("snapshot", Text),  # of the state, from before the last update
    Column("undone", Text),  # the digest whose state was rolled back, and which may write no more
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
    Column("server", Text),  # its URL. Format 0001 knew only the one under [updates], and has none
    Column("fingerprint", Text),  # of that server, by which it is known at another URL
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

# What is wrong with a plugin's updates, or with an update server, and whether the owners know.
plugin_problems = Table(
    "plugin_troubles",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("text", ProblemColumn, nullable=False),
    flag("told"),
)

# Copies of a plugin's state. One that no install names is of an update that is being tried.
plugin_snapshots = Table(
    "plugin_snapshots",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("snapshot", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# From `plugin set`, as typed: how it is read depends on the type that a version declares.
plugin_settings = Table(
    "plugin_settings",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("typed", Text, nullable=False),
)

# The settings that any version of a plugin has declared, installed or only tried, as JSON.
plugin_known_settings = Table(
    "plugin_known_settings",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("declared", Text, nullable=False),
)

# From `plugin allow` and `plugin deny`. They override what the installed version declares.
plugin_permissions = Table(
    "plugin_permissions",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("permission", Text, primary_key=True),
    flag("allowed"),
)

# Hooks that keep failing.
plugin_failures = Table(
    "plugin_failures",
    metadata,
    Column("plugin", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("hook", Text, primary_key=True),
    Column("problem", ProblemColumn, nullable=False),
)

# How far each daemon has followed each plugin, for commands that wait for it.
plugin_followers = Table(
    "plugin_followers",
    metadata,
    Column("daemon", Text, primary_key=True),
    Column("plugin", Text, primary_key=True),
    Column("revision", Text),
    Column("problem", ProblemColumn),  # why it could not
)

# From `plugin trust`.
plugin_servers = Table(
    "plugin_servers",
    metadata,
    Column("url", Text, primary_key=True),
    Column("root", LargeBinary, nullable=False),
)

# The wheels that a version needs on a platform. A row is written before its wheel is, and before
# the version is installed, so that nobody deletes the wheel meanwhile.
plugin_libraries = Table(
    "plugin_libraries",
    metadata,
    Column("version", Text, primary_key=True),
    Column("platform", Text, primary_key=True),
    Column("sha256", Text, primary_key=True),
    Column("plugin", Text, nullable=False),
    Column("file", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("since", Double, nullable=False),
)

# Each wheel once, in pieces, so that a large one holds up no other writer.
plugin_wheels = Table(
    "plugin_wheels",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("piece", Integer, primary_key=True, autoincrement=False),
    Column("content", LargeBinary, nullable=False),
)
