"""Judges one item against a query, as the search index would."""

from collections.abc import Callable
from functools import cached_property

from feedhost.query.syntax import FromFeed, Phrase, Query, Regex, Since, Term
from feedhost.query.words import Words, fold


class Subject:
    """An item made ready for any number of queries.

    `plain` gives the unfolded text of each field, which only regular expressions need.
    """

    def __init__(self, words: Words, date: int, plain: Callable[[], dict[str, str]]) -> None:
        self._words = words
        self._date = date
        self._read_plain = plain

    def matches(self, query: Query, feed_name: str, feed_title: str | None) -> bool:
        for clause in query:
            for term in clause:
                if self._has(term, feed_name, feed_title) != term.negated:
                    break
            else:
                return False
        return bool(query)

    def _has(self, term: Term, feed_name: str, feed_title: str | None) -> bool:
        if isinstance(term, Phrase):
            if not term.prefix and term.words[-1] not in self._vocabulary:
                return False
            needle = b" " + b" ".join(term.words) + (b"" if term.prefix else b" ")
            return needle in self._spaced[term.field]
        if isinstance(term, Regex):
            texts = [self._plain[term.field]] if term.field else self._plain.values()
            return any(term.pattern.search(text) for text in texts)
        if isinstance(term, Since):
            return self._date >= term.time
        assert isinstance(term, FromFeed)
        return names_feed(term, feed_name, feed_title)

    @cached_property
    def _spaced(self) -> dict[str | None, bytes]:
        fields = {
            field: _spaced(getattr(self._words, field)) for field in self._words.__struct_fields__
        }
        # The bar keeps a phrase from running on into the next field.
        return {None: b"|".join(fields.values())} | fields

    @cached_property
    def _vocabulary(self) -> frozenset[bytes]:
        return frozenset(self._spaced[None].split())

    @cached_property
    def _plain(self) -> dict[str, str]:
        return {field: " ".join(text.split()) for field, text in self._read_plain().items()}


def names_feed(term: FromFeed, name: str, title: str | None) -> bool:
    """Whether `feed:` gives this subscription's name, or words from its feed's title."""
    if term.name.lower() == name:
        return True
    wanted = _spaced(fold(term.name))
    return not wanted.isspace() and wanted in _spaced(fold(title or ""))


def _spaced(folded: bytes) -> bytes:
    return b" " + b" ".join(folded.split()) + b" "
