"""Making any text fit to be one line of chat."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from feedhost.chat.network import Span

ELLIPSIS = "…"
LINK_TOO_LONG = "(link too long to show)"
SHORTEST_CUT = 8  # bytes; less than this of a span says nothing

_BREAKS = re.compile(r"[\t\n\r\x0b\x0c\x85\u2028\u2029]+")
# Control codes, direction controls, and what UTF-8 or XML cannot carry.
_UNSAFE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
    r"\ud800-\udfff\ufeff\ufffe\uffff]"
)
_JOINER = "\u200d"
# Besides combining marks: joiners, Hangul vowels and finals, skin tones and the tags of flags.
_CONTINUES = re.compile(r"[\u200c\u200d\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
_FLAG_LETTERS = "".join(map(chr, range(0x1F1E6, 0x1F200)))


def clean(text: str) -> str:
    """`text` on one line, with nothing that a client, a terminal or an XML parser acts on."""
    return _UNSAFE.sub("", _BREAKS.sub(" ", text))


def cut(text: str, limit: int) -> str:
    """At most `limit` bytes of `text`, ending in an ellipsis if any of it had to go."""
    encoded = text.encode()
    if len(encoded) <= limit:
        return text
    room = limit - len(ELLIPSIS.encode())
    if room < 0:
        return ""
    longest = len(encoded[:room].decode(errors="ignore"))
    end = next((end for end in range(longest, 0, -1) if _is_boundary(text, end)), 0)
    return text[:end].rstrip() + ELLIPSIS


def _is_boundary(text: str, index: int) -> bool:
    """Whether a reader sees one character end, and another begin, at `index`."""
    before, following = text[:index], text[index]
    if following in _FLAG_LETTERS:
        return (len(before) - len(before.rstrip(_FLAG_LETTERS))) % 2 == 0
    return not (
        before.endswith(_JOINER)
        or unicodedata.category(following).startswith("M")
        or _CONTINUES.match(following)
    )


def fit(spans: Iterable[Span], limit: int, render: Callable[[list[Span]], str]) -> str:
    """Clean and render `spans` in `limit` bytes. The longest give way first, and links never."""
    whole = [replace(span, text=text) for span in spans if (text := clean(span.text))]
    whole = [
        Span(LINK_TOO_LONG) if span.keep and len(span.text.encode()) > limit else span
        for span in whole
    ]

    def within(cap: int) -> str:
        return render([span if span.keep else _shorten(span, cap) for span in whole])

    if len((line := render(whole)).encode()) <= limit:
        return line
    caps = range(SHORTEST_CUT, limit + 1)
    if fitting := bisect_left(caps, True, key=lambda cap: len(within(cap).encode()) > limit):
        return within(caps[fitting - 1])
    return _bare(whole, limit)


def _shorten(span: Span, cap: int) -> Span:
    if len(span.text.encode()) <= cap:
        return span
    # The spaces at its ends stay, or the ellipsis would become part of a link beside it.
    before, after = " " * span.text.startswith(" "), " " * span.text.endswith(" ")
    return replace(span, text=before + cut(span.text.strip(), cap - len(before + after)) + after)


def _bare(spans: list[Span], limit: int) -> str:
    """The last resort: no style, as many links as fit, and words in whatever room is left."""
    links = []
    for span in spans:
        if span.keep and (size := len(span.text.encode())) <= limit:
            links.append(span.text)
            limit -= size + 1
    words = cut("".join(span.text for span in spans if not span.keep).strip(), limit)
    return " ".join(filter(None, [words, *links]))
