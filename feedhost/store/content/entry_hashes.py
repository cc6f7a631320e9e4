"""The hashes by which an entry is recognised. They are stored, so they must never change."""

import re

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from feedhost.model import Entry
from feedhost.query.words import Words
from feedhost.store.content.packing import body_letters

# As a feed's digest: an earlier release read it last, and may have read the same entries otherwise.
REREAD = 0
# As a feed's digest: its address was changed, and the new one may spell ids and links otherwise.
NEW_ADDRESS = 1

_SCHEME = re.compile(r"https?://(www\.)?", re.IGNORECASE)


class EntryHashes(Struct, frozen=True, array_like=True, gc=False):
    """None where the entry lacks that part."""

    guid: int | None
    link: int | None
    title: int | None
    text: int | None
    date: int | None  # the time itself


class SeenEntry(Struct, frozen=True, gc=False):
    item_id: int
    listed: int | None  # the entry's fingerprint, if the feed listed it last time
    hashes: EntryHashes


def digest(data: bytes) -> int:
    """64 bits, signed to fit a database's integer."""
    return xxh3_64_intdigest(data) - 2**63


def address_hash(address: str | None) -> int | None:
    """Blind to the ways in which one address flaps: the scheme, www. and a final slash."""
    if not address:
        return None
    scheme = _SCHEME.match(address)
    return digest(address[scheme.end() if scheme else 0 :].rstrip("/").encode())


def hashes_of(entry: Entry, words: Words, site: int | None) -> EntryHashes:
    """`site` is the hash of the feed's own link, which says nothing about any one entry."""
    link = address_hash(entry.link)
    if link in (None, site):
        link = address_hash(entry.enclosures[0].url.partition("?")[0]) if entry.enclosures else None
    # An item that is only a picture has no words, but its markup tells it from the next.
    text = body_letters(entry, words) or (entry.content or entry.summary or "").encode()
    return EntryHashes(
        address_hash(entry.id),
        link,
        digest(entry.title.encode()) if entry.title else None,
        digest(text) if text else None,
        entry.date,
    )
