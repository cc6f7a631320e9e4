"""Shows where a query's words are in a text, by the same folding as the index."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from markupsafe import Markup, escape

from feedhost.query.matching import needle_of, spaced
from feedhost.query.tree import Phrase, Query
from feedhost.query.words import BREAK, UNSPACED, fold

LENGTH = 200
LEAD = 40  # characters before the first match
MOST_SEARCHED = 100_000  # characters

# Each character of a script without spaces is a word, with its marks, as in query/words.py.
_UNSPACED = "".join(f"{chr(low)}-{chr(high)}" for low, high in UNSPACED) + (
    "\uf900-\ufaff\uff61-\uff9f\u2600-\u27bf\U0001f000-\U0001ffff"
)
_MARKS = "\u0e33\u0eb3\u3099\u309a\uff9e\uff9f\u1160-\u11ff" + "".join(
    each
    for low, high in UNSPACED
    for each in map(chr, range(low, min(high + 1, 0x2000)))
    if unicodedata.category(each)[0] == "M"
)
_PUNCTUATION = (
    r"\s!-/:-@\[-`{-~\xa1-\xa9\xab-\xbf\u2010-\u205e\u3000-\u3004\uff01-\uff0f\uff1a-\uff20"
)
_WORD = re.compile(
    rf"[{_UNSPACED}\u1100-\u115f][{_MARKS}]*|[cC]#"
    rf"|[^{_PUNCTUATION}{_UNSPACED}\u1100-\u115f\u200b]+(?:\+\+)?"
)
_STRETCH = 400  # characters that are folded at once, to skip those without a match


class Highlighter:
    def __init__(self, query: Query) -> None:
        wanted = (term for term, is_wanted in query.terms() if is_wanted)
        phrases = [term for term in wanted if isinstance(term, Phrase)]
        self._phrases = {
            field: [(each, needle_of(each)) for each in phrases if each.field in (None, field)]
            for field in (None, "title")
        }

    def title(self, text: str) -> Markup:
        return self._marked(text, "title")

    def snippet(self, text: str, besides: str = "") -> Markup:
        """Of the text, unless only what is `besides` it matches, such as the item's tags."""
        text = " ".join(text[:MOST_SEARCHED].split())
        first = self._first_match(text)
        if first is None and (first := self._first_match(besides[:MOST_SEARCHED])) is not None:
            text = besides
        first = first or 0
        start = 0 if first <= LEAD else text.find(" ", first - LEAD, first) + 1 or first - LEAD
        end = start + LENGTH
        if end < len(text) and (space := text.rfind(" ", end - LEAD, end)) > 0:
            end = space
        return "…" * (start > 0) + self._marked(text[start:end], None) + "…" * (end < len(text))

    def _first_match(self, text: str) -> int | None:
        for offset in range(0, len(text), _STRETCH):
            # Stretches overlap, and begin at a word where there is one to begin at.
            start = text.rfind(" ", max(offset - LEAD, 0), offset) + 1 or offset
            for found, _ in self._spans(text[start : offset + _STRETCH + LENGTH], None):
                if start + found < offset + _STRETCH:
                    return start + found
        return None

    def _marked(self, text: str, field: str | None) -> Markup:
        parts, done = [], 0
        for start, end in sorted(self._spans(text, field), key=lambda span: (span[0], -span[1])):
            if start >= done:
                parts += [escape(text[done:start]), Markup("<mark>%s</mark>") % text[start:end]]
                done = end
        return Markup().join([*parts, text[done:]])

    def _spans(self, text: str, field: str | None) -> Iterator[tuple[int, int]]:
        """In the order in which they end."""
        # Folding the whole text is far quicker than finding where each word is.
        whole = spaced(fold(text))
        phrases = [each for each, needle in self._phrases[field] if needle in whole]
        words, starts = [], []
        for word, start, end in _words_in(text) if phrases else ():
            words.append(word)
            starts.append(start)
            for phrase in phrases:
                last, size = phrase.words[-1], len(phrase.words)
                ends_here = word.startswith(last) if phrase.prefix else word == last
                if ends_here and tuple(words[-size:-1]) == phrase.words[:-1]:
                    yield starts[-size], end


def _words_in(text: str) -> Iterator[tuple[bytes, int, int]]:
    """The words that `fold` makes of a text, each with its start and end there."""
    last = None
    for piece in _WORD.finditer(text):
        if words := _folded(piece[0]):
            apart = last and last.end() < piece.start() and not piece[0].isascii()
            if last and apart and BREAK in fold(text[last.start() : piece.end()]):
                yield BREAK, last.end(), piece.start()
            for word in words:
                yield word, *piece.span()
            last = piece


@lru_cache(maxsize=8192)
def _folded(piece: str) -> list[bytes]:
    return fold(piece).split()
