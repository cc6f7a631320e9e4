"""The pages. Importing a module here adds its routes."""

from feedhost.web.pages import (
    accounts,
    adding,
    admin,
    apps,
    counts,
    feeds,
    identities,
    installing,
    items,
    marks,
    mixes,
    moving,
    player,
    public,
    sign_on,
    views,
)

__all__ = [
    "accounts",
    "adding",
    "admin",
    "apps",
    "counts",
    "feeds",
    "identities",
    "installing",
    "items",
    "marks",
    "mixes",
    "moving",
    "player",
    "public",
    "sign_on",
    "views",
]
