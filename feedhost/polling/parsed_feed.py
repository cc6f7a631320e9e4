"""A document made ready to identify and store. This is the work that the worker processes do."""

from collections import Counter
from collections.abc import Collection

from msgspec import Struct

from feedhost.model import Document, Entry, FeedRef
from feedhost.problems import Problem
from feedhost.query.words import Words
from feedhost.store.content.entry_hashes import EntryHashes, address_hash, digest, hashes_of
from feedhost.store.content.packing import pack, words_of


class Task(Struct, frozen=True, array_like=True):
    url: str
    content_type: str | None
    listed: frozenset[int]  # fingerprints of the entries that are stored already
    discover: bool = False
    link_header: str = ""
    refresh_header: str = ""


class NewEntry(Struct, frozen=True, array_like=True, gc=False):
    """An entry that differs from all that its feed listed last time."""

    fingerprint: int
    hashes: EntryHashes
    body: bytes
    words: Words
    page: int | None = None  # see store/announcing/stories.py


class ParsedFeed(Struct, frozen=True, tag=True):
    title: str | None
    site: str | None
    ttl: int | None
    cut_short: bool
    entries: list[NewEntry | int]  # in document order; an unchanged one is only its fingerprint
    unfinished: Entry | None = None
    native: bool = True  # False if a plugin made it
    hub: str | None = None
    topic: str | None = None


class Unreadable(Struct, frozen=True, tag=True):
    reason: Problem
    offers: list[FeedRef] = []  # the feeds that it points to, if it is a page
    refresh_to: str | None = None  # where it sends a browser on to


def prepare(document: Document, listed: Collection[int]) -> ParsedFeed:
    site = address_hash(document.link)

    pages = Counter((entry.link or "").partition("#")[0] for entry in document.entries)

    def ready(entry: Entry) -> NewEntry | int:
        packed = pack(entry)
        fingerprint = digest(packed)
        if fingerprint in listed:
            return fingerprint
        words = words_of(entry)
        page, _, fragment = (entry.link or "").partition("#")
        page_hash = address_hash(page) if fragment and pages[page] == 1 else None
        return NewEntry(fingerprint, hashes_of(entry, words, site), packed, words, page_hash)

    entries = [ready(entry) for entry in document.entries]
    return ParsedFeed(
        document.title,
        document.link,
        document.ttl,
        document.cut_short,
        entries,
        document.unfinished,
        hub=document.hub,
        topic=document.topic,
    )
