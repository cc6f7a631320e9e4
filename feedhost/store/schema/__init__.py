"""Every table. A change here needs a migration in `store/migrations/versions`."""

from feedhost.store.schema import (
    changes,
    cluster,
    fates,
    feeds,
    hubs,
    media,
    own_filters,
    plugins,
    readers,
    reading,
    rooms,
    setup,
    views,
)
from feedhost.store.schema.base import metadata

__all__ = [
    "changes",
    "cluster",
    "fates",
    "feeds",
    "hubs",
    "media",
    "metadata",
    "own_filters",
    "plugins",
    "readers",
    "reading",
    "rooms",
    "setup",
    "views",
]
