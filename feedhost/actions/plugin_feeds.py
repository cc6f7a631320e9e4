"""Feeds that plugins fill, whose addresses are `plugin:NAME/FEED`."""

from feedhost.actions.core import Core
from feedhost.model import Document


async def emit(core: Core, plugin: str, feed: str, document: Document, *, private: bool) -> None:
    """Return once the entries are stored."""
    raise NotImplementedError
