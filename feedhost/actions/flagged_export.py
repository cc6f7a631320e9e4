"""A user's flagged items with their text, as a JSON Feed."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions.item_lists import UserItem, visible_items
from feedhost.formats.sanitize import safe_html
from feedhost.formats.syndication import JSON_FEED, Article, json_item
from feedhost.store.content import feeds
from feedhost.store.engine.rows import chunks
from feedhost.store.readers import read_state
from feedhost.store.readers.read_state import Stretch
from feedhost.store.readers.users import User

ITEMS_AT_ONCE = 100

Part = tuple[list[UserItem], dict[int, str | None]]  # with each feed's site


def batches(conn: Connection, user: User) -> Iterator[list[int]]:
    """Item ids, newest first."""
    everything = Stretch(None, read_state.count_flags(conn, user.id))
    return chunks(
        (id_ for _, id_ in read_state.newest_flagged(conn, user.id, everything)), ITEMS_AT_ONCE
    )


def load(conn: Connection, user: User, ids: Sequence[int], now: float) -> Part:
    found = visible_items(conn, user, ids, now)
    sources = feeds.get(conn, {each.item.feed_id for each in found})
    return found, {feed.id: feed.site for feed in sources.values()}


def encode(part: Part) -> list[bytes]:
    """Each item as JSON."""
    found, sites = part
    return [msgspec.json.encode(json_item(_article(each, sites))) for each in found]


def document(user: User, items: Sequence[bytes]) -> bytes:
    whole = {"version": JSON_FEED, "title": f"Flagged by {user.name}"}
    return msgspec.json.encode(whole | {"items": [msgspec.Raw(each) for each in items]}) + b"\n"


def _article(flagged: UserItem, sites: dict[int, str | None]) -> Article:
    item = flagged.item
    entry = replace(item.entry, id=str(item.id))  # two feeds may use the same id
    html = safe_html(entry.content or entry.summary or "", entry.base)
    published = entry.date or item.date
    updated = entry.updated or published
    site = sites[item.feed_id]
    return Article(entry, entry.title or "", html, published, updated, flagged.source, site)
