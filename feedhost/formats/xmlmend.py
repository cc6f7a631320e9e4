"""Reads XML that is not well-formed, by mending its characters and, if need be, its tags.

lxml's own recovery is not trusted with either: it drops text silently.
"""

import re
from collections import Counter
from html.entities import html5
from typing import NamedTuple

from feedhost.formats.entry import NotAFeed
from feedhost.formats.html import VOID_TAGS, attributes, join_surrogates
from feedhost.formats.text import decode
from feedhost.formats.xmlnames import role_of
from feedhost.formats.xmltree import MAX_DEPTH, TOO_DEEP, UNFINISHED, Element, parse

_DECLARED = re.compile(rb"<\?xml[^>]*encoding")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_CDATA_OR_COMMENT = r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)"
_VERBATIM = re.compile(f"({_CDATA_OR_COMMENT})", re.S)
_DOUBTFUL_REFERENCE = re.compile(
    r"&(?!(?:amp|lt|gt|quot|apos);)(?:#([0-9]{1,8});|#[xX]([0-9a-fA-F]{1,8});|(\w{1,31};))?"
)
_NAME = r"[^\W\d][\w.-]*+(?::[^\W\d][\w.-]*+)?"
_TOKEN = re.compile(
    rf"""{_CDATA_OR_COMMENT}|<[?!][a-zA-Z][^<>]*+>
      | <(?P<end>/?)(?P<name>{_NAME})(?P<rest>(?:\s(?:=\s*+"[^"<]*+"(?=[\s/>])|[^<>])*+|/)?)>
      | [^<]+ | <""",
    re.S | re.X,
)
_CONTAINERS = frozenset({"rss", "rdf", "channel", "feed", "items"})
_PLAIN_FIELDS = frozenset({"title", "link", "guid", "id", "pubdate", "category"})
_ITEMS = frozenset({"item", "entry"})


def mended_text(body: bytes, charset: str | None) -> str:
    """The document less its forbidden characters."""
    # The server may be what is wrong with a broken document, so its own word comes first.
    body = body.lstrip()
    return _FORBIDDEN.sub("", decode(body, None if _DECLARED.search(body, 0, 200) else charset))


class Mended(NamedTuple):
    root: Element | None
    cut_short: bool = False
    rest: str = ""  # what follows the root's end tag


def mended_tree(text: str) -> Mended:
    """From mended text that starts at its root."""
    parts = _VERBATIM.split(join_surrogates(text))
    parts[::2] = [_DOUBTFUL_REFERENCE.sub(_legal_reference, part) for part in parts[::2]]
    text = "".join(parts)
    if (root := parse(text.encode())) is not None:
        return Mended(root)
    text, cut_short, rest = _balanced(text)
    # What is left to recover from loses nothing: undeclared prefixes and repeated attributes.
    return Mended(parse(text.encode(), balanced=True), cut_short, rest)


def _legal_reference(found: re.Match[str]) -> str:
    decimal, hexadecimal, name = found.groups()
    if not (decimal or hexadecimal):
        return "".join(f"&#{ord(c)};" for c in html5.get(name, "")) or "&amp;" + (name or "")
    code = int(decimal) if decimal else int(hexadecimal, 16)
    if 0xD800 <= code <= 0xDFFF or code > 0x10FFFF or _FORBIDDEN.match(chr(code)):
        return ""
    return f"&#{code};"


def _balanced(text: str) -> tuple[str, bool, str]:
    """Rewrite the text so that its tags nest. Of an early end, only whole fields are kept."""
    out: list[str] = []
    stack: list[tuple[str, str, int]] = []  # name, name in lower case, place in `out`
    open_count: Counter[str] = Counter()

    def close(through: str) -> None:
        key = None
        while key != through:
            name, key, _ = stack.pop()
            open_count[key] -= 1
            out.append(f"</{name}>")

    for token in _TOKEN.finditer(text):
        end, name, rest = token.groups()
        if name is None:
            out.append(_legal_text(token[0]))
            continue
        key = name.lower()
        if end:
            if open_count[key]:
                close(key)
        else:
            empty = rest.endswith("/") or (key in VOID_TAGS and key != "source")
            unclosed = key in _ITEMS or (key in ("p", "li") and stack and stack[-1][1] == key)
            if unclosed and open_count[key] and not empty:
                close(key)
            elif stack and stack[-1][1] in _PLAIN_FIELDS and role_of(key):
                close(stack[-1][1])
            if not empty:
                stack.append((name, key, len(out)))
                open_count[key] += 1
                if len(stack) > MAX_DEPTH:
                    raise NotAFeed(TOO_DEEP)
            out.append(f"<{name}{_legal_attributes(rest)}{'/' if empty else ''}>")
        if not stack:
            return "".join(out), False, text[token.end() :]
    in_item = False
    for depth, (_, key, place) in enumerate(stack):
        local = key.rpartition(":")[2]
        if local in _ITEMS and not in_item:
            in_item = True
            out[place] = f'{out[place][:-1]} {UNFINISHED}="">'
        elif in_item or local not in _CONTAINERS:
            del out[place:], stack[depth:]
            break
    out.extend(f"</{name}>" for name, _, _ in reversed(stack))
    return "".join(out), True, ""


def _legal_attributes(text: str) -> str:
    values = attributes(text.removesuffix("/"))
    escaped = ((name, value.replace('"', "&quot;")) for name, value in values.items())
    return "".join(f' {name}="{value}"' for name, value in escaped)


def _legal_text(token: str) -> str:
    if token.startswith("<![CDATA["):
        return token if token.endswith("]]>") else ""
    if token.startswith("<"):
        return "&lt;" if token == "<" else ""
    return token.replace("]]>", "]]&gt;")
