"""An entry in the forms that are stored: a compressed body, and words for the index.

The parsing workers import this, so it must not import SQLAlchemy.
"""

import threading

import msgspec
import zstandard

from feedhost.formats.html import html_to_text
from feedhost.model import Entry
from feedhost.query.matching import Subject, Texts, fold_texts, texts_of
from feedhost.query.words import Words, letters

encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Entry).decode
_QUICK = zstandard.ZstdCompressionParameters(compression_level=1, min_match=7)


class _Codecs(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(compression_params=_QUICK).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codecs = _Codecs()


def compress(encoded: bytes) -> bytes:
    return _codecs.compress(encoded)


def pack(entry: Entry) -> bytes:
    return compress(encode(entry))


def unpack(body: bytes) -> Entry:
    return _decode(_codecs.decompress(body))


def plain_text(entry: Entry) -> Texts:
    return texts_of(entry, html_to_text)


def words_of(entry: Entry) -> Words:
    return fold_texts(plain_text(entry))


def body_letters(entry: Entry, words: Words) -> bytes:
    return letters(words.body, lambda: plain_text(entry)["body"])


def subject_of(entry: Entry, date: int, words: Words | None = None) -> Subject:
    return Subject(words or words_of(entry), date, lambda: plain_text(entry))
