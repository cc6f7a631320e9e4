"""An entry in the forms that are stored: packed as bytes, and as words for the index.

The parsing workers import this, so it must not import SQLAlchemy.
"""

from collections.abc import Callable

import msgspec

from feedhost.formats.html import html_to_text
from feedhost.model import Entry
from feedhost.query.matching import Subject, Texts, fold_texts, texts_of
from feedhost.query.words import Words, letters

pack: Callable[[Entry], bytes] = msgspec.msgpack.Encoder().encode
unpack: Callable[[bytes], Entry] = msgspec.msgpack.Decoder(Entry).decode


def plain_text(entry: Entry) -> Texts:
    return texts_of(entry, html_to_text)


def words_of(entry: Entry) -> Words:
    return fold_texts(plain_text(entry))


def body_letters(entry: Entry, words: Words) -> bytes:
    return letters(words.body, lambda: plain_text(entry)["body"])


def subject_of(entry: Entry, date: int, words: Words | None = None) -> Subject:
    return Subject(words or words_of(entry), date, lambda: plain_text(entry))
