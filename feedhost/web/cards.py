"""An item as a page is given it."""

from collections.abc import Sequence
from dataclasses import dataclass

from feedhost.actions.item_lists import UserItem
from feedhost.actions.item_views import ItemViews
from feedhost.model import Item
from feedhost.plugin_host.hooks import Widget


@dataclass
class Card:
    """An item in a list or open, with what only a page shows of it."""

    item: Item
    source: str
    followed: bool
    unread: bool
    flagged: bool
    at: str = ""  # the argument for a page that begins with it
    widgets: Sequence[Widget] = ()
    views: ItemViews | None = None

    @classmethod
    def of(cls, found: UserItem) -> "Card":
        item = found.item
        at = f"{item.date}_{item.id}"
        return cls(item, found.source, found.followed, found.unread, found.flagged, at)
