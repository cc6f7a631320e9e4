"""Every table. A change here needs a migration in `store/migrations/versions`."""

from feedhost.store.schema import (
    app_syncs,
    apps,
    changes,
    cluster,
    fates,
    feeds,
    hubs,
    media,
    moving,
    own_filters,
    plugins,
    readers,
    reading,
    rooms,
    setup,
    sign_on,
    views,
)
from feedhost.store.schema.base import metadata

__all__ = [
    "app_syncs",
    "apps",
    "changes",
    "cluster",
    "fates",
    "feeds",
    "hubs",
    "media",
    "metadata",
    "moving",
    "own_filters",
    "plugins",
    "readers",
    "reading",
    "rooms",
    "setup",
    "sign_on",
    "views",
]
