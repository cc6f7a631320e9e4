"""Rewrites simple HTML as nh3 would, several times as fast. For anything else it gives up.

Simple means: a few everyday elements, in lower case, each closed and where it may be, with values
in double quotes. A parser would change none of that. A tag is either a known name alone, or
written anew with escaped values. A test holds the result equal to nh3's.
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
_TO_REWRITE = re.compile(f"&(?!amp;|lt;|gt;|nbsp;){_REFERENCE.pattern[1:]}")
_LINK = re.compile(r'a href="((?:[^"&]++|&amp;)++)"(?: (?:rel|target|class)="[^"]*+")*+')
_NEVER_BARE = frozenset({"a", "img", "pre"})
_DROPPED_BREAKS = ">\n", ">&NewLine;"  # by a parser, where they begin a `pre`
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}

Attributes = Callable[[str, dict[str, str]], dict[str, str]]


class NotSimple(Exception):
    pass


def rewritten(html: str, attributes: Attributes, link_tag: Callable[[str], str]) -> str:
    """`attributes` gives those to write, for a tag's name and its own. It may give up too.

    `link_tag` gives the tag, less its brackets, for the commonest: a link with only an address.
    """
    parts = html.replace(">", "<>").split("<")  # text, tag, >text, tag, >text...
    tags, texts = parts[1::2], parts[2::2]
    if "\r" in html or not len(tags) == len(texts) == html.count(">"):
        raise NotSimple
    outer: list[str | None] = []  # the end tags that are to follow `end`
    end, allowed = None, _ANY
    for place, tag in enumerate(tags):
        if tag == end:
            end = outer.pop()
            allowed = _INSIDE[end]
            continue
        if tag not in allowed or tag in _NEVER_BARE:
            if "a" in allowed and (link := _LINK.fullmatch(tag)):
                tag, tags[place] = "a", link_tag(link[1].replace("&amp;", "&"))
            else:
                tag, tags[place] = _opening(tag, allowed, attributes)
            in_link = tag == "a" and (end == "/a" or "/a" in outer)
            if in_link or (tag == "pre" and texts[place].startswith(_DROPPED_BREAKS)):
                raise NotSimple
        if tag in _ENDS:
            outer.append(end)
            end = _ENDS[tag]
            allowed = _INSIDE[end]
            if len(outer) > _DEEPEST:
                raise NotSimple
    if end:
        raise NotSimple
    parts[1::2] = [f"<{tag}" for tag in tags]
    if "&" in html:
        parts[::2] = [_TO_REWRITE.sub(_in_text, t) if "&" in t else t for t in parts[::2]]
    return "".join(parts).replace("\xa0", "&nbsp;")


def escaped(value: str) -> str:
    if "<" in value or ">" in value:
        raise NotSimple
    return value.replace("&", "&amp;").replace('"', "&quot;")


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
        tag += f' {key}="{escaped(value)}"'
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
