"""Whom an account is known as elsewhere."""

from sqlalchemy import Column, Double, Table, Text
from sqlalchemy import UniqueConstraint as Unique

from feedhost.store.schema.base import metadata, owned_by

# An identity is NETWORK/PERSON in chat, and oidc:ISSUER#SUBJECT at an OpenID provider.
identities = Table(
    "identities",
    metadata,
    Column("identity", Text, primary_key=True),
    owned_by("user_id", "users"),
    Column("source", Text, nullable=False),  # NETWORK, or oidc:ISSUER
    Column("label", Text),  # the provider's name for them when it was linked; only ever shown
    Unique("user_id", "source"),
)

# Browsers that were sent to the provider, and have not come back yet.
sign_on_attempts = Table(
    "sign_on_attempts",
    metadata,
    Column("key", Text, primary_key=True),  # a keyed hash of the state
    owned_by("user_id", "users", nullable=True),  # who is linking; NULL for a login
    Column("return_to", Text, nullable=False),  # sealed with the browser's cookie
    Column("expires", Double, nullable=False, index=True),
)
