"""The pages. Importing a module here adds its routes."""

from feedhost.web.pages import (
    accounts,
    adding,
    admin,
    counts,
    feeds,
    installing,
    items,
    marks,
    mixes,
    player,
    public,
    views,
)

__all__ = [
    "accounts",
    "adding",
    "admin",
    "counts",
    "feeds",
    "installing",
    "items",
    "marks",
    "mixes",
    "player",
    "public",
    "views",
]
