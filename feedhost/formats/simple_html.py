"""Rewrites simple HTML as nh3 would, several times as fast. For anything else it gives up.

Simple means: a few everyday elements, in lower case, each closed and where it may be, with values
in double quotes. A parser would change none of that. No tag is copied from the input: each is
written anew from a known name and escaped values. A test holds the result equal to nh3's.
"""

import re
from collections.abc import Callable
from html.entities import html5

_INLINE = frozenset({
    "a", "abbr", "b", "br", "cite", "code", "del", "em", "i", "img", "ins", "kbd", "mark", "q", "s",
    "small", "span", "strong", "sub", "sup", "time", "u",
})  # fmt: skip
_LINES = frozenset({"p", "pre", "h1", "h2", "h3", "h4", "h5", "h6"})
_BOXES = frozenset({"blockquote", "div", "figcaption", "figure"})
_ANY = _INLINE | _LINES | _BOXES | {"hr", "ol", "ul"}
# What each element may hold. Those that are not here hold nothing, and have no end tag.
_CHILDREN = {
    **dict.fromkeys(_INLINE - {"br", "img"} | _LINES, _INLINE),
    **dict.fromkeys(_BOXES | {"li"}, _ANY),
    **dict.fromkeys(("ol", "ul"), frozenset({"li"})),
}
_ENDS = {name: f"/{name}" for name in _CHILDREN}
_INSIDE = {None: _ANY} | {_ENDS[name]: children for name, children in _CHILDREN.items()}
_DEEPEST = 30
_TAG = re.compile(r'([a-z][a-z0-9]*+)((?: [a-z][a-z-]*+="[^"]*+")*+) ?(/?)')
_VALUE = re.compile(r' ([a-z-]++)="([^"]*+)"')
_REFERENCE = re.compile(
    r"&(?:([a-zA-Z0-9]{2,31};)|#([0-9]{2,5});|#[xX]([0-9a-fA-F]{2,4});|(?= )|(.?))"
)
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}

Attributes = Callable[[str, dict[str, str]], dict[str, str]]


class NotSimple(Exception):
    pass


def rewritten(html: str, attributes: Attributes) -> str:
    """`attributes` gives those to write, for a tag's name and its own. It may give up too."""
    parts = html.replace(">", "<>").split("<")  # text, tag, >text, tag, >text...
    if "\r" in html or len(parts) != 2 * html.count(">") + 1:
        raise NotSimple
    written = [_REFERENCE.sub(_in_text, parts[0])]
    outer: list[str | None] = []  # the end tags that are to follow `end`
    end, allowed = None, _ANY
    rest = iter(parts[1:])
    for tag, text in zip(rest, rest, strict=True):
        if text[:1] != ">":
            raise NotSimple
        if tag == end:
            end = outer.pop()
            allowed = _INSIDE[end]
        else:
            name = tag
            if name not in allowed or name in ("a", "img"):
                name, tag = _opening(tag, allowed, attributes)
            if name in _CHILDREN:
                in_link = name == "a" and (end == "/a" or "/a" in outer)
                loses_break = name == "pre" and text.startswith((">\n", ">&NewLine;"))
                if in_link or loses_break or len(outer) > _DEEPEST:
                    raise NotSimple
                outer.append(end)
                end, allowed = _ENDS[name], _CHILDREN[name]
        written += "<", tag, _REFERENCE.sub(_in_text, text) if "&" in text else text
    if end:
        raise NotSimple
    return "".join(written).replace("\xa0", "&nbsp;")


def _opening(tag: str, allowed: frozenset[str], attributes: Attributes) -> tuple[str, str]:
    found = _TAG.fullmatch(tag)
    if not found or (name := found[1]) not in allowed or (found[3] and name in _CHILDREN):
        raise NotSimple
    pairs = _VALUE.findall(found[2])
    given = {
        key: _REFERENCE.sub(_character, value) if "&" in value else value for key, value in pairs
    }
    if len(given) < len(pairs):
        raise NotSimple
    tag = name
    for key, value in attributes(name, given).items():
        if "<" in value or ">" in value:
            raise NotSimple
        value = value.replace("&", "&amp;").replace('"', "&quot;")
        tag += f' {key}="{value}"'
    return name, tag


def _character(reference: re.Match[str]) -> str:
    if reference[0] == "&amp;":
        return "&"
    name, decimal, hexadecimal, other = reference.groups()
    if name in html5:
        return html5[name]
    if decimal or hexadecimal:
        code = int(decimal) if decimal else int(hexadecimal, 16)
        if 0x20 <= code < 0x7F or 0xA0 <= code < 0xD800:
            return chr(code)
    elif name is None and other is None:  # before a space
        return "&"
    raise NotSimple


def _in_text(reference: re.Match[str]) -> str:
    text = _character(reference)
    if len(text) > 1:
        raise NotSimple
    return _ESCAPES.get(text, text)
