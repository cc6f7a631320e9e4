"""Compresses each item by itself, with a dictionary of what the store's items have in common.

A dictionary is trained on recent items, and again each time that the store has grown sixteenfold.
A body names its dictionary, so none is ever rewritten. Dictionaries outlive the items that they
quote, so none is trained on a feed that is marked private, or has a header or a secret in its URL.
"""

import random
import threading
from collections.abc import Callable, Sequence

import zstandard
from sqlalchemy import Connection, bindparam, func, select
from zstandard import ZstdCompressionDict, ZstdCompressor, ZstdDecompressor

from feedhost.model import Entry
from feedhost.net.urls import redact
from feedhost.store.content.packing import unpack
from feedhost.store.engine.rows import among
from feedhost.store.engine.side_by_side import take_turn
from feedhost.store.schema.dictionaries import dictionaries
from feedhost.store.schema.feeds import feeds, items

FEWEST_SAMPLES = 1000
GROWTH = 16
_MOST_SAMPLES, _SAMPLE_BYTES = 2000, 4000  # so that training takes a tenth of a second or two
_LARGEST_SAMPLED = 16_000  # bytes as stored
_DICTIONARY_BYTES = 256 * 1024
_LEVEL = 3
_NO_DICTIONARY = 0
_IDS = range(2**15, 2**31)  # those that zstd leaves to its users

_NEWEST = (
    select(*dictionaries.c["id", "first_item"]).order_by(dictionaries.c.first_item.desc()).limit(1)
)
_CONTENT = select(dictionaries.c.content).where(dictionaries.c.id == bindparam("id"))

# Ids are random, so these hold for any database, and after a rollback. zstd's own ids would not do:
# it gives the same one to dictionaries that differ only in their entropy tables.
_loaded: dict[int, ZstdCompressionDict | None] = {_NO_DICTIONARY: None}


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compressor_for: int | None = None
        self.compressor: ZstdCompressor
        self.decompress: dict[int, Callable[[bytes], bytes]] = {}


_codecs = _Codecs()


def entry(conn: Connection, body: bytes) -> Entry:
    return unpack(_packed(conn, body))


def _packed(conn: Connection, body: bytes) -> bytes:
    wanted = zstandard.get_frame_parameters(body).dict_id
    if wanted not in _codecs.decompress:
        decompressor = ZstdDecompressor(dict_data=_dictionary(conn, wanted))
        _codecs.decompress[wanted] = decompressor.decompress
    return _codecs.decompress[wanted](body)


def compress(conn: Connection, entries: Sequence[bytes]) -> list[bytes]:
    """Bodies for these packed entries."""
    newest = conn.scalar(_NEWEST) or _NO_DICTIONARY
    if _codecs.compressor_for != newest:
        _codecs.compressor = ZstdCompressor(_LEVEL, _dictionary(conn, newest))
        _codecs.compressor_for = newest
    # In one call, since the writer would wait for the interpreter after each.
    made = _codecs.compressor.multi_compress_to_buffer(list(entries), threads=0)
    return [made[at].tobytes() for at in range(len(made))]


def train_if_due(conn: Connection, last_id: int, coming: Sequence[tuple[int, bytes]]) -> None:
    """`coming` are the feeds' ids and the packed entries of the items up to that id."""
    if last_id % FEWEST_SAMPLES >= len(coming):
        return  # a store of only private feeds must not be sampled for every item
    if (newest := conn.execute(_NEWEST).first()) and last_id < newest.first_item * GROWTH:
        return
    if len(samples := _samples(conn, coming)) < FEWEST_SAMPLES:
        return
    size = min(_DICTIONARY_BYTES, sum(map(len, samples)) // 10)
    try:
        made = zstandard.train_dictionary(
            size, list(samples), k=200, d=8, steps=1, split_point=1, dict_id=random.choice(_IDS)
        )
    except zstandard.ZstdError:  # they have too little in them to learn from
        return
    take_turn(conn)
    row = {"id": made.dict_id(), "first_item": last_id, "content": made.as_bytes()}
    conn.execute(dictionaries.insert(), row)


def _samples(conn: Connection, coming: Sequence[tuple[int, bytes]]) -> list[bytes]:
    newest = select(*items.c["feed_id", "body"]).order_by(items.c.id.desc())
    recent = newest.limit(max(_MOST_SAMPLES - len(coming), 0)).subquery()
    stored = conn.execute(select(recent).where(func.length(recent.c.body) <= _LARGEST_SAMPLED))
    found = [(feed, _packed(conn, body)[:_SAMPLE_BYTES]) for feed, body in stored.all()]
    found += coming[:_MOST_SAMPLES]
    sources = select(*feeds.c["id", "url"]).filter_by(private=False, headers="")
    sources = sources.where(among(feeds.c.id, {feed for feed, _ in found}))
    public = {feed for feed, url in conn.execute(sources) if redact(url) == url}
    return [sample[:_SAMPLE_BYTES] for feed, sample in found if feed in public]


def _dictionary(conn: Connection, wanted: int) -> ZstdCompressionDict | None:
    if wanted not in _loaded:
        _loaded[wanted] = ZstdCompressionDict(conn.execute(_CONTENT, {"id": wanted}).scalar_one())
    return _loaded[wanted]
