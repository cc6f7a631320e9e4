"""Subscriptions at WebSub hubs. Times are Unix seconds."""

from sqlalchemy import Column, Double, Table, Text

from feedhost.store.schema.base import flag, metadata, owned_by, tally
from feedhost.store.schema.values import ProblemColumn

hub_subscriptions = Table(
    "hub_subscriptions",
    metadata,
    Column("token", Text, primary_key=True),  # the end of the callback's address
    owned_by("feed_id", "feeds", index=True),
    Column("hub", Text, nullable=False),
    Column("host", Text, nullable=False),  # the hub's
    Column("topic", Text, nullable=False),
    Column("callback_base", Text, nullable=False),
    Column("secret", Text),  # NULL if it could not be sent safely
    Column("due_at", Double, nullable=False, index=True),  # the next request to the hub
    flag("leaving"),
    tally("requests"),  # since the hub last verified one
    Column("expires_at", Double),  # NULL until it is verified
    Column("error", ProblemColumn),
    Column("pushed_at", Double),
    Column("poll_at", Double, index=True),  # a push gave a reason to poll
    Column("polled_at", Double),  # when one last did
)
