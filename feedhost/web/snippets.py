"""Shows where a query's words are in a text, by the same folding as the index."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from itertools import chain

from markupsafe import Markup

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
_STRETCH = 1000  # characters that are folded at once, to skip those without a match
_MOST_WORDS = LENGTH // 2 + 1
_SHORT_RUN = 60  # characters
_GAP = b"(?: |%b)+" % BREAK

_Span = tuple[int, int]


class Highlighter:
    def __init__(self, query: Query) -> None:
        wanted = (term for term, is_wanted in query.terms() if is_wanted)
        phrases = [term for term in wanted if isinstance(term, Phrase)]
        self._phrases = {
            field: [(each, _pattern(each)) for each in phrases if each.field in (None, field)]
            for field in (None, "title")
        }

    def title(self, text: str) -> tuple[Markup, bool]:
        """And whether it has all of the query's words."""
        each = [[*spans] for spans in self._spans(text, "title")]
        return Markup(_marked(text, each)), all(each)

    def line(self, text: str) -> Markup:
        return Markup(_marked(text, self._spans(text, None)))

    def snippet(self, text: str, besides: str = "") -> Markup:
        """Of the text, unless only what is `besides` it matches, such as the item's tags."""
        text = text[:MOST_SEARCHED].replace("\n", " ")
        first = self._first_match(text)
        if first is None and (first := self._first_match(besides[:MOST_SEARCHED])) is not None:
            text = besides
        text, first = _words_around(text, first or 0)
        start = 0 if first <= LEAD else text.find(" ", first - LEAD, first) + 1 or first - LEAD
        end = start + LENGTH
        if end < len(text) and (space := text.rfind(" ", end - LEAD, end)) > 0:
            end = space
        marked = str(self.line(text[start:end]))
        return Markup("…" * (start > 0) + marked + "…" * (end < len(text)))

    def _first_match(self, text: str) -> int | None:
        for offset in range(0, len(text), _STRETCH):
            # Stretches overlap, and begin at a word where there is one to begin at.
            start = text.rfind(" ", max(offset - LEAD, 0), offset) + 1 or offset
            each = self._spans(text[start : offset + _STRETCH + LENGTH], None)
            firsts = [span[0] for spans in each if (span := next(spans, None))]
            if firsts and start + min(firsts) < offset + _STRETCH:
                return start + min(firsts)
        return None

    def _spans(self, text: str, field: str | None) -> list[Iterator[_Span]]:
        """Each phrase's, in order.

        Folding the whole text is far quicker than finding where each word is. So it is folded with
        a line for each run between spaces, and only the runs that seem to match are looked into.
        """
        lines = b" %b " % fold(text.replace("\n", "\t").replace(" ", "\n"), in_lines=True)
        flat = lines.replace(b"\n", b" ")

        def spans_of(phrase: Phrase, pattern: re.Pattern[bytes]) -> Iterator[_Span]:
            looked_into = None
            for found in pattern.finditer(flat):
                runs = [lines.count(b"\n", 0, at) for at in (found.end(), found.end(1))]
                if runs != looked_into:
                    looked_into, rest = runs, text.split(" ", runs[0])[-1]
                    count, start = runs[1] - runs[0] + 1, len(text) - len(rest)
                    part = " ".join(rest.split(" ", count)[:count])
                    exactly = _known_spans if len(part) <= _SHORT_RUN else _exact_spans
                    yield from ((start + a, start + b) for a, b in exactly(part, phrase))

        return [spans_of(*each) for each in self._phrases[field]]


def _marked(text: str, spans: Iterable[Iterable[_Span]]) -> str:
    """As HTML."""
    parts, done = [], 0
    for start, end in sorted(chain.from_iterable(spans), key=lambda span: (span[0], -span[1])):
        if start >= done:
            parts += [escape(text[done:start]), "<mark>", escape(text[start:end]), "</mark>"]
            done = end
    return "".join([*parts, escape(text[done:])])


def _words_around(text: str, at: int) -> tuple[str, int]:
    """More than a snippet takes on either side, singly spaced, and where that place is in it."""
    before = " ".join(f"{text[:at]}.".rsplit(None, LEAD)[-LEAD:])[:-1]
    after = " ".join(text[at:].split(None, _MOST_WORDS)[:_MOST_WORDS])
    return before + after, len(before)


def _pattern(phrase: Phrase) -> re.Pattern[bytes]:
    """It finds the first word of at least each match in folded text. Its group is the others."""
    first, *others = (re.escape(word) for word in phrase.words if word != BREAK)
    rest = b"".join(_GAP + word for word in others)
    return re.compile(b" %b(?=(%b)%b)" % (first, rest, b"" if phrase.prefix else b" "))


def _exact_spans(text: str, phrase: Phrase) -> Iterator[_Span]:
    words, starts = [], []
    last, size = phrase.words[-1], len(phrase.words)
    for word, start, end in _words_in(text):
        words.append(word)
        starts.append(start)
        ends_here = word.startswith(last) if phrase.prefix else word == last
        if ends_here and tuple(words[-size:-1]) == phrase.words[:-1]:
            yield starts[-size], end


@lru_cache(maxsize=256)
def _known_spans(text: str, phrase: Phrase) -> list[_Span]:
    return list(_exact_spans(text, phrase))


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
