"""Keeps feeds' secrets out of the index, where `a*`, `ab*` and so on would spell them out.

SQLite's index deletes a row by its words, and a feed's secrets change. So wherever an item was
indexed with other words than its own, they are kept. The tables here belong to the index: they are
made anew with it, and no backup needs them.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec import msgpack
from msgspec.structs import asdict, replace
from sqlalchemy import Column, Connection, LargeBinary, MetaData, Table, select, tuple_

from feedhost.model import Entry
from feedhost.net.redaction import Address, Redaction
from feedhost.net.urls import is_plugin_feed
from feedhost.query.matching import fold_texts, redacted_texts
from feedhost.query.words import Words
from feedhost.store.content import bodies
from feedhost.store.content.packing import plain_text, words_of
from feedhost.store.engine.rows import among, among_given, insert, insert_tuples
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.base import Id
from feedhost.store.schema.feeds import feeds, items, past_addresses
from feedhost.store.search.choice import words_table
from feedhost.store.search.index import Conditions, Index, Indexed

TURN_ITEMS, TURN_SECONDS = 200, 0.03

_tables = MetaData()
_redacted = Table(
    "words_redacted",
    _tables,
    Column("item_id", Id, primary_key=True, autoincrement=False),
    Column("fields", LargeBinary, nullable=False),  # those of `Words` that differ, as indexed
)
# Feeds whose secrets have changed, each with the last of its items that has been indexed again.
_behind = Table(
    "words_behind",
    _tables,
    Column("feed_id", Id, primary_key=True, autoincrement=False),
    Column("date", Id),
    Column("item_id", Id),
)

_ADDRESSES = (
    select(*feeds.c["id", "private", "url", "headers"], *past_addresses.c["url", "headers"])
    .outerjoin_from(feeds, past_addresses)
    .where(among_given(feeds.c.id))
)
_BODIES = select(items.c.id, items.c.body).where(among_given(items.c.id))
_KEPT = select(_redacted).where(among_given(_redacted.c.item_id))
_BEHIND = select(_behind.c.feed_id)
_FIRST_BEHIND = select(_behind).order_by(_behind.c.item_id.nulls_first()).limit(1)


class RedactedIndex:
    """Is given each item's own words."""

    def __init__(self, index: Index) -> None:
        self._index = index

    def create(self, conn: Connection) -> None:
        self._index.create(conn)
        _tables.drop_all(conn)
        _tables.create_all(conn, checkfirst=False)

    def add(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        """The items are stored already, and so is the address that they came from."""
        if not rows:
            return
        secrets = secrets_of_feeds(conn, {feed for _, feed, _ in rows})
        if suspects := [item for item, feed, _ in rows if feed in secrets]:
            stored = dict(conn.execute(_BODIES, {"ids": suspects}).all())
            shown = [
                (
                    item,
                    feed,
                    _without(secrets[feed], bodies.entry(conn, stored[item]), own)
                    if feed in secrets
                    else own,
                )
                for item, feed, own in rows
            ]
            _keep(conn, rows, shown)
            rows = shown
        self._index.add(conn, rows)

    def remove(self, conn: Connection, rows: Sequence[Indexed]) -> None:
        if rows:
            self._index.remove(conn, _as_indexed(conn, rows))
            _forget(conn, rows)


def secrets_of_feeds(conn: Connection, feed_ids: Collection[int]) -> dict[int, Redaction]:
    """Of those that have any, in any address that they have had."""
    addresses: dict[tuple[int, bool], set[Address]] = defaultdict(set)
    for feed, private, url, headers, *past in conn.execute(_ADDRESSES, {"ids": list(feed_ids)}):
        if not is_plugin_feed(url):
            addresses[feed, private].add((url, headers))
        if past[0]:
            addresses[feed, private].add((past[0], past[1]))
    found = {feed: Redaction(had, private) for (feed, private), had in addresses.items()}
    return {feed: redaction for feed, redaction in found.items() if redaction.secrets}


def spellings(conn: Connection, feed_ids: Collection[int], texts: Sequence[str]) -> Iterator[str]:
    """The texts, and then as the index would have them from each of these feeds."""
    yield from texts
    for secrets in secrets_of_feeds(conn, feed_ids).values():
        yield from map(secrets.text, texts)


def is_whole(conn: Connection, feed_id: int) -> bool:
    """Whether the index has all the words of a feed's items."""
    behind = conn.scalar(select(_behind.c.feed_id).filter_by(feed_id=feed_id))
    return not (behind or secrets_of_feeds(conn, [feed_id]))


def searchable(conn: Connection, feed_ids: Collection[int] | None) -> Conditions:
    """For a search of these feeds, or of all: leaves out any whose secrets the index may have."""
    behind = set(conn.scalars(_BEHIND))
    if feed_ids is not None:
        behind.intersection_update(feed_ids)
    hidden = secrets_of_feeds(conn, behind) if behind else {}
    return [~among(items.c.feed_id, hidden)] if hidden else []


def secrets_changed(conn: Connection, feed_ids: Collection[int]) -> None:
    """Leaves these feeds' stored items to `catch_up`, since they may be many."""
    if feed_ids:
        anew = insert(conn, _behind).on_conflict_do_update(
            ["feed_id"], set_={"date": None, "item_id": None}
        )
        conn.execute(anew, [{"feed_id": each} for each in sorted(set(feed_ids))])
        signal(conn, Topic.FEEDS)


def is_behind(conn: Connection) -> bool:
    return conn.execute(_FIRST_BEHIND).first() is not None


def catch_up(conn: Connection) -> bool:
    """Index a turn's worth of items by their feed's present secrets. False if none was behind."""
    if not (behind := conn.execute(_FIRST_BEHIND).first()):
        return False
    feed, *reached = behind
    give_up_at, place = time.monotonic() + TURN_SECONDS, items.c["date", "id"]
    left = select(*place, items.c.body).filter_by(feed_id=feed).order_by(*place)
    if reached[1] is not None:
        left = left.where(tuple_(*place) > tuple(reached))
    if not (secrets := secrets_of_feeds(conn, [feed]).get(feed)):  # as after most redirects
        left = left.where(select(_redacted).filter_by(item_id=items.c.id).exists())
    own, shown = [], []
    for *reached, body in conn.execute(left.limit(TURN_ITEMS)).all():
        words = words_of(entry := bodies.entry(conn, body))
        own.append((reached[1], feed, words))
        shown.append((reached[1], feed, _without(secrets, entry, words) if secrets else words))
        if time.monotonic() > give_up_at:
            break
    if not own:
        conn.execute(_behind.delete().filter_by(feed_id=feed))
        if secrets:
            signal(conn, Topic.ITEMS)  # searches find them again
        return True
    indexed = _as_indexed(conn, own)
    changed = [at for at, row in enumerate(indexed) if row != shown[at]]
    if changed:
        words_table(conn).remove(conn, [indexed[at] for at in changed])
        words_table(conn).add(conn, [shown[at] for at in changed])
        _forget(conn, own)
        _keep(conn, own, shown)
        signal(conn, Topic.ITEMS)
    conn.execute(
        _behind.update().filter_by(feed_id=feed).values(date=reached[0], item_id=reached[1])
    )
    return True


def _without(secrets: Redaction, entry: Entry, own: Words) -> Words:
    shown = redacted_texts(texts := plain_text(entry), secrets)
    return own if shown == texts else fold_texts(shown)


def _keep(conn: Connection, own: Sequence[Indexed], shown: Sequence[Indexed]) -> None:
    rows = [
        (item, msgpack.encode(dict(asdict(indexed).items() - asdict(words).items())))
        for (item, _, words), (_, _, indexed) in zip(own, shown, strict=True)
        if indexed != words
    ]
    insert_tuples(conn, _redacted, rows)


def _forget(conn: Connection, rows: Sequence[Indexed]) -> None:
    conn.execute(_redacted.delete().where(among(_redacted.c.item_id, [row[0] for row in rows])))


def _as_indexed(conn: Connection, own: Sequence[Indexed]) -> list[Indexed]:
    kept: dict[int, bytes] = dict(conn.execute(_KEPT, {"ids": [row[0] for row in own]}).all())
    return [
        (item, feed, replace(words, **msgpack.decode(kept[item])) if item in kept else words)
        for item, feed, words in own
    ]
