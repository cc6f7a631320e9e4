"""How far each app has been shown its user's items."""

from sqlalchemy import BigInteger, Column, Table, Text

from feedhost.store.schema.base import Id, metadata, owned_by

app_syncs = Table(
    "app_syncs",
    metadata,
    owned_by("token_id", "app_tokens", primary_key=True),
    Column("scope", Text, primary_key=True),  # see actions/app_syncs.py
    # The last item and the last subscription that there were when it last asked:
    Column("item", Id, nullable=False),
    Column("subscription", Id, nullable=False),
    # The time since which it last asked for items, and those two before it first did so:
    Column("since", BigInteger),
    Column("earlier_item", Id, nullable=False),
    Column("earlier_subscription", Id, nullable=False),
    sqlite_with_rowid=False,
)
