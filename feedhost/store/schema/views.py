"""Other texts for items, which plugins make when a reader asks. `view` is PLUGIN/HOOK."""

from sqlalchemy import Column, Double, Table, Text

from feedhost.store.schema.base import metadata, owned_by
from feedhost.store.schema.values import ProblemColumn

# Made once for all who ask. With neither `html` nor `error`, a daemon is making it.
item_views = Table(
    "item_views",
    metadata,
    owned_by("item_id", "items", primary_key=True),
    Column("view", Text, primary_key=True),
    Column("html", Text),
    Column("error", ProblemColumn),
    Column("made_at", Double, nullable=False),
    Column("again_at", Double, nullable=False),  # it is not tried again before this
)

item_view_choices = Table(
    "item_view_choices",
    metadata,
    owned_by("item_id", "items", primary_key=True),
    owned_by("user_id", "users", primary_key=True),
    Column("view", Text, nullable=False),  # "" for the feed's own text
)

feed_view_choices = Table(
    "feed_view_choices",
    metadata,
    owned_by("subscription_id", "subscriptions", primary_key=True),
    Column("view", Text, nullable=False),
)
