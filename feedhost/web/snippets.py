"""Shows where a query's words are in a text, by the same folding as the index."""

import re
from collections.abc import Iterator
from functools import lru_cache

from markupsafe import Markup, escape

from feedhost.query.syntax import Phrase, Query
from feedhost.query.words import fold

LENGTH = 200
LEAD = 40  # characters before the first match
MOST_SEARCHED = 100_000  # characters

# Each character of a script without spaces is a word, as in query/words.py.
_UNSPACED = "\u0e00-\u0eff\u3005-\u9fff\uac00-\ud7a3\u2600-\u27bf\U0001f000-\U000323af"
_PUNCTUATION = (
    r"\s!-/:-@\[-`{-~\xa1-\xa9\xab-\xbf\u2010-\u205e\u3000-\u3004\uff01-\uff0f\uff1a-\uff20"
)
_WORD = re.compile(rf"[{_UNSPACED}]|[cC]#|[^{_PUNCTUATION}{_UNSPACED}]+(?:\+\+)?")
_STRETCH = 400  # characters that are folded at once, to skip those without a match


class Highlighter:
    def __init__(self, query: Query) -> None:
        terms = (term for clause in query for term in clause)
        self._phrases = [term for term in terms if isinstance(term, Phrase) and not term.negated]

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
        begins = [phrase.words[0] for phrase in self._phrases if phrase.field is None]
        for offset in range(0, len(text), _STRETCH):
            # Stretches overlap, and begin at a word where there is one to begin at.
            start = text.rfind(" ", max(offset - LEAD, 0), offset) + 1 or offset
            stretch = text[start : offset + _STRETCH + LENGTH]
            folded = fold(stretch)
            if any(word in folded for word in begins):
                for found, _ in self._spans(stretch, None):
                    if start + found < offset + _STRETCH:
                        return start + found
        return None

    def _marked(self, text: str, field: str | None) -> Markup:
        parts, done = [], 0
        for start, end in self._spans(text, field):
            if start >= done:
                parts += [escape(text[done:start]), Markup("<mark>%s</mark>") % text[start:end]]
                done = end
        return Markup().join([*parts, text[done:]])

    def _spans(self, text: str, field: str | None) -> Iterator[tuple[int, int]]:
        found = list(_WORD.finditer(text))
        words = [_folded(each[0]) for each in found]
        phrases = [phrase for phrase in self._phrases if phrase.field in (None, field)]
        begins = tuple(phrase.words[0] for phrase in phrases)
        for at, word in enumerate(words):
            for phrase in phrases if word.startswith(begins) else ():
                size = len(phrase.words)
                here, wanted = b" ".join(words[at : at + size]), b" ".join(phrase.words)
                if here == wanted or (phrase.prefix and here.startswith(wanted)):
                    yield found[at].start(), found[min(at + size, len(found)) - 1].end()


@lru_cache(maxsize=8192)
def _folded(word: str) -> bytes:
    return b" ".join(fold(word).split())
