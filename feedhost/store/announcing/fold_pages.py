"""What the page of an "and 45 more", or of a digest, lists."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import asdict, replace
from sqlalchemy import Connection, bindparam, select

from feedhost.store.announcing import id_ranges
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.engine.rows import columns
from feedhost.store.schema.fates import fold_pages


class Part(Struct, frozen=True):
    """Some of one feed's items. See store/schema/fates.py."""

    fold: str
    digest: str | None
    feed_id: int
    items: str
    item_id: int
    last_item_id: int
    private: bool
    made_at: float

    @property
    def item_ids(self) -> list[int]:
        return id_ranges.unpack(self.items)


_OF_PAGE = (
    select(*columns(fold_pages, Part))
    .where((fold_pages.c.fold == bindparam("token")) | (fold_pages.c.digest == bindparam("token")))
    .order_by(fold_pages.c.id)
)


def part(
    source: Subscription, ids: Collection[int], fold: str, now: float, digest: str | None = None
) -> Part:
    held = id_ranges.pack(ids), min(ids), max(ids)
    return Part(fold, digest, source.feed_id, *held, bool(source.via and source.feed_private), now)


def add(conn: Connection, parts: Sequence[Part]) -> None:
    if parts:
        conn.execute(fold_pages.insert(), [asdict(each) for each in parts])


def copy(conn: Connection, tokens: Mapping[str, str]) -> None:
    """Give each new fold the page of the old one. `tokens` has the new by the old."""
    parts = (each for old in tokens for each in get(conn, old) if each.fold == old)
    add(conn, [replace(each, fold=tokens[each.fold]) for each in parts])


def get(conn: Connection, token: str) -> list[Part]:
    return [Part(*row) for row in conn.execute(_OF_PAGE, {"token": token})]
