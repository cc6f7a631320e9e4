"""Judges one item against a query, as the search index would."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

from feedhost.model import Entry
from feedhost.query.links import fold_link
from feedhost.query.tree import BEGINNING, And, FromFeed, Node, Not, Or, Phrase, Query, Regex, Since
from feedhost.query.words import TEXT_FIELDS, Words, fold

Texts = dict[str, str]  # the unfolded text of each field of `Words`


class Secrets(Protocol):
    """A feed's, as `net.redaction.Redaction` has them."""

    secrets: tuple[str, ...]

    def text(self, text: str) -> str: ...


class Subject:
    """An item made ready for any number of queries. Only regular expressions need its `texts`."""

    def __init__(self, words: Words, date: int, texts: Callable[[], Texts]) -> None:
        self._words = words
        self._date = date
        self._read_texts = texts
        self._redacted: dict[tuple[str, ...], Subject] = {}

    def without(self, secrets: Secrets) -> "Subject":
        """Whatever is matched for somebody can be spelt out by them, with `a*`, `ab*` and so on."""
        if not secrets.secrets:
            return self
        if secrets.secrets not in self._redacted:
            texts = redacted_texts(self._read_texts(), secrets)
            self._redacted[secrets.secrets] = Subject(fold_texts(texts), self._date, lambda: texts)
        return self._redacted[secrets.secrets]

    def _may_match(self, query: Query) -> bool:
        if not query.needed or not self.vocabulary.isdisjoint(query.needed):
            return True
        return query.has_prefix and not self.beginnings.isdisjoint(query.needed)

    def matches(
        self, query: Query, feed_name: str, feed_title: str | None, now: float | None = None
    ) -> bool:
        if not self._may_match(query):
            return False

        def holds(node: Node) -> bool:
            if isinstance(node, Phrase):
                return self._has_phrase(node)
            if isinstance(node, And):
                return all(map(holds, node.parts))
            if isinstance(node, Or):
                return any(map(holds, node.parts))
            if isinstance(node, Not):
                return not holds(node.part)
            if isinstance(node, Regex):
                return self._has_pattern(node, query.pattern_bytes)
            if isinstance(node, Since):
                return self._date >= node.time(time.time() if now is None else now)
            assert isinstance(node, FromFeed)
            return names_feed(node, feed_name, feed_title)

        return query.root is not None and holds(query.root)

    def _has_phrase(self, phrase: Phrase) -> bool:
        if not phrase.prefix and phrase.words[-1] not in self.vocabulary:
            return False
        return needle_of(phrase) in self._spaced[phrase.field]

    def _has_pattern(self, regex: Regex, most_bytes: int) -> bool:
        for field in [regex.field] if regex.field else TEXT_FIELDS:
            text = self._texts[field]
            if most_bytes > 0 and regex.pattern.is_in(text, most_bytes):
                return True
            most_bytes -= len(text)
        return False

    @cached_property
    def _spaced(self) -> dict[str | None, bytes]:
        fields = {
            field: spaced(getattr(self._words, field)) for field in self._words.__struct_fields__
        }
        # The bar keeps a phrase from running on into the next field.
        return {None: b"|".join(fields.values())} | fields

    @cached_property
    def vocabulary(self) -> frozenset[bytes]:
        return frozenset(self._spaced[None].split())

    @cached_property
    def beginnings(self) -> frozenset[bytes]:
        return frozenset([word[:BEGINNING] for word in self.vocabulary])

    @cached_property
    def _texts(self) -> dict[str, bytes]:
        texts = self._read_texts().items()
        return {field: " ".join(text.split()).encode(errors="replace") for field, text in texts}


def texts_of(entry: Entry, html_to_text: Callable[[str], str]) -> Texts:
    parts = [html_to_text(html) for html in (entry.content, entry.summary) if html]
    if entry.fields:
        parts += [text for _, text in entry.fields]
    return {
        "body": " ".join(parts),
        "title": entry.title or "",
        "author": entry.author or "",
        "tag": ", ".join(entry.tags),
        "link": entry.link or (entry.enclosures[0].url if entry.enclosures else ""),
    }


def redacted_texts(texts: Texts, secrets: Secrets) -> Texts:
    return {field: secrets.text(text) for field, text in texts.items()}


def fold_texts(texts: Texts) -> Words:
    body, title, author, tag, link = texts.values()
    return Words(fold(body), fold(title), fold(author), fold(tag), fold_link(link))


def names_feed(term: FromFeed, name: str, title: str | None) -> bool:
    """Whether `feed:` gives this subscription's name, or words from its feed's title."""
    if term.name.lower() == name:
        return True
    wanted = spaced(fold(term.name))
    return not wanted.isspace() and wanted in spaced(fold(title or ""))


def needle_of(phrase: Phrase) -> bytes:
    """What a text that is `spaced` holds, if it has the phrase."""
    return b" " + b" ".join(phrase.words) + (b"" if phrase.prefix else b" ")


def spaced(folded: bytes) -> bytes:
    return b" " + b" ".join(folded.split()) + b" "
