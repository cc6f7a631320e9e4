"""A user's feeds and items, as both APIs need them."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import item_views
from feedhost.actions.item_lists import visible_items
from feedhost.formats.item_body import medium, with_text
from feedhost.model import Item
from feedhost.store.announcing import subscriptions
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import items
from feedhost.store.readers import item_changes, playback
from feedhost.store.readers.item_states import EntryOf
from feedhost.store.readers.users import User

BYTES_AT_ONCE = 500_000  # compressed


class AppItem(Struct, frozen=True, gc=False):
    item: Item  # with the text of the view that the user chose, if any
    source: str  # its feed's title
    followed: bool  # or else it is only flagged
    unread: bool
    flagged: bool
    changed: int
    played: Mapping[int, int]  # seconds, by the place of the enclosure


def feeds_of(
    conn: Connection, user: User, ids: Collection[int] | None = None
) -> list[Subscription]:
    """Those of these, or all, that the user follows."""
    found = (
        subscriptions.in_room(conn, user.room) if ids is None else subscriptions.of_feeds(conn, ids)
    )
    return [each for each in found if each.room == user.room and not each.is_mix]


def played_enclosures(item: Item) -> list[int]:
    """The places of those that have a player, by which pages number their players too."""
    return [n for n, each in enumerate(item.entry.enclosures) if medium(each) in ("audio", "video")]


def load_first(
    conn: Connection,
    user: User,
    ids: Sequence[int],
    views: Mapping[str, str],
    now: float,
    *,
    with_changes: bool = False,
    entry_of: EntryOf | None = None,
) -> tuple[list[AppItem], int]:
    """From as many of the ids as fit in memory together, and how many that was.

    It gives those that the user may see, in order. `views` are those on offer. `changed` and
    `played` are filled in only `with_changes`.
    """
    while len(ids) > 1 and items.stored_size(conn, ids) > BYTES_AT_ONCE:
        ids = ids[: (len(ids) + 1) // 2]
    found = visible_items(conn, user, ids, now, entry_of)
    shown = [each.item for each in found]
    changed = item_changes.times(conn, user, ids) if with_changes else {}
    played = _played(conn, user, shown) if with_changes else {}
    if views:
        chosen = item_views.of_items(conn, user, views, shown)
        shown = [
            replace(item, entry=with_text(item.entry, view.html))
            for item, view in zip(shown, chosen, strict=True)
        ]
    loaded = [
        AppItem(
            item,
            each.source,
            each.followed,
            each.unread,
            each.flagged,
            changed.get(item.id, 0),
            played.get(item.id, {}),
        )
        for item, each in zip(shown, found, strict=True)
    ]
    return loaded, len(ids)


def _played(conn: Connection, user: User, shown: Sequence[Item]) -> dict[int, dict[int, int]]:
    episodes = {item.id: item for item in shown if item.entry.enclosures}
    played: dict[int, dict[int, int]] = {}
    for (item_id, player), seconds in playback.get(conn, user.id, episodes).items():
        for place in played_enclosures(episodes[item_id])[player : player + 1]:
            played.setdefault(item_id, {})[place] = seconds
    return played
