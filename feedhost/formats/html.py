"""HTML to plain text and back, without building a tree."""

import re
from functools import lru_cache
from html import escape, unescape
from itertools import pairwise, repeat

from feedhost.formats.text import one_line

VOID_TAGS = frozenset(
    {"area", "br", "col", "embed", "hr", "img", "input", "param", "source", "track", "wbr"}
)
_BLOCK_TAGS = (
    "address article aside audio blockquote body br button caption center dd details div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr iframe img legend li main "
    "nav ol option p pre section summary table tbody td tfoot th thead title tr ul video"
)
_GAPS = {case(tag): " " for tag in _BLOCK_TAGS.split() for case in (str, str.upper, str.title)}

# Once begun, each branch matches even if the text ends first, so nothing is scanned twice.
REST_OF_TAG = r"""[^>=]*+(?:=\s*+(?:"[^"]*+"?|'[^']*+'?|)[^>=]*+)*>?"""
_MARKUP = re.compile(
    rf"""<(?:
        [sS](?i:cript(?=[\s>]).*?(?:</script[^>]*>?|\Z)|tyle(?=[\s>]).*?(?:</style[^>]*>?|\Z))
      | /?([a-zA-Z][a-zA-Z0-9]*+)(?:>|{REST_OF_TAG})
      | !--.*?(?:-->|\Z)
      | [!?/][^>]*>?
    )""",
    re.S | re.X,
)
_ATTRIBUTE = re.compile(
    r"""(?<![\w.:-])([a-zA-Z_][\w.:-]*+)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"'>]++))"""
)
# Java and JavaScript escape an emoji as its two UTF-16 halves. This follows the first "&".
_HALVES = (
    r"#0{0,3}(?:5[56]\d{3}|[xX]0{0,4}[dD][89abAB][0-9a-fA-F]{2});"
    r"&#0{0,3}(?:5[67]\d{3}|[xX]0{0,4}[dD][c-fC-F][0-9a-fA-F]{2});"
)
_SURROGATE_PAIR = re.compile(f"&{_HALVES}")
_REFERENCE = re.compile(
    rf"(&(?:{_HALVES}|(?:#[0-9]{{1,8}}|#[xX][0-9a-fA-F]{{1,8}}|[a-zA-Z][a-zA-Z0-9]{{1,31}});?+))"
)
_WHOLE_REFERENCE = re.compile(rf"&(?:{_HALVES}|#?\w{{1,31}};)")
_ANY_MARKUP = re.compile(
    r"<(?:/[a-z][\w:-]*\s*>|[a-z][\w:-]*(?:\s[^<>=]*+=|\s*/>)|(?:[bh]r|p|li|div)\s*>|!--|!\[CDATA)",
    re.I,
)
_WRAPPED_LINE = 50  # characters, at least
_SURE_MARKUP = re.compile(r"</[a-z][a-z0-9]*>|<br ?/?>|<img\s+[a-z]+=", re.I)


def html_to_text(html: str) -> str:
    """The visible text. Blocks are parted by white space, which is not collapsed."""
    if "<" in html:
        parts = _MARKUP.split(html)
        parts[1::2] = map(_GAPS.get, parts[1::2], repeat(""))
        html = "".join(parts)
    if "&" in html:
        parts = _REFERENCE.split(html)
        parts[1::2] = map(_character, parts[1::2])
        html = "".join(parts)
    return html


def attributes(tag: str) -> dict[str, str]:
    """A tag's attributes, however they are quoted, with their references still encoded."""
    return {
        name: double or single or bare for name, double, single, bare in _ATTRIBUTE.findall(tag)
    }


def excerpt(html: str, length: int) -> str:
    """The start of the text, on one line of at most `length` characters, cut at a word."""
    enough = html.find("<", 3 * length)  # as a rule, and a cut before a tag changes no word
    for start in (html[:enough], html) if enough > 0 else (html,):
        line = one_line(" ".join(html_to_text(start).split(None, length)[:length]))
        if len(line) > length + 1:
            break
    if len(line) <= length:
        return line
    space = line.rfind(" ", length // 2, length)  # some scripts have none
    return line[: space if space > 0 else length - 1].rstrip(" ,;:") + "…"


def text_to_html(text: str) -> str:
    """With its line breaks, unless they only wrap one paragraph."""
    html = escape(text.strip(), quote=False)
    if "\n" not in html:
        return html
    lines = [line.strip() for line in html.split("\n")]
    wrapped = all(len(line) >= _WRAPPED_LINE for line in lines[:-1]) and any(
        line[0].islower() and before[-1] not in ".!?:" for before, line in pairwise(lines)
    )
    return html if wrapped else html.replace("\n", "<br>\n")


def as_html(text: str) -> str:
    """From a field that may be HTML or plain text, such as an RSS description."""
    return text.strip() if _ANY_MARKUP.search(text) else text_to_html(decode_references(text))


def label(text: str) -> str:
    """One plain line from a field that may or may not be HTML, such as an RSS title."""
    return one_line(as_text(text))


def as_text(text: str) -> str:
    """Only sure signs count as markup, so `Vec<T>` and `R&D` stay as they are."""
    if "<" in text and _SURE_MARKUP.search(text):
        return html_to_text(text)
    return decode_references(text) if "&" in text else text


def decode_references(text: str) -> str:
    """Decode only those that end in a semicolon, so that `?a=1&copy=2` survives."""
    return _WHOLE_REFERENCE.sub(_decoded, text) if "&" in text else text


def join_surrogates(markup: str) -> str:
    """Write each character that is escaped as two UTF-16 halves as one reference."""
    return _SURROGATE_PAIR.sub(_joined, markup)


def _decoded(reference: re.Match[str]) -> str:
    return _character(reference[0])


def _joined(pair: re.Match[str]) -> str:
    halves = pair[0].lower()[2:-1].split(";&#")
    high, low = (int(half[1:], 16) if half[0] == "x" else int(half) for half in halves)
    if not (0xD800 <= high < 0xDC00 <= low < 0xE000):
        return pair[0]
    return f"&#{0x10000 + (high - 0xD800 << 10) + low - 0xDC00};"


@lru_cache(maxsize=1024)
def _character(reference: str) -> str:
    return unescape(join_surrogates(reference))
