"""The syntax of templates: `$title`, `${title}`, `${title:60}`, `$$`, and style switches."""

import re
from difflib import get_close_matches
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from feedhost.problems import FeedhostError

MAX_TEMPLATE_LENGTH = 400
VARIABLES = (
    *("title", "link", "author", "date", "summary", "tags", "id", "enclosure", "comments"),
    *("feed_title", "feed_name", "feed_link"),
)
# As Limnoria's and maubot's users spell them.
ALIASES = {
    "description": "summary",
    "content": "summary",
    "published": "date",
    "updated": "date",
    "guid": "id",
    "feed_url": "feed_link",
}
# In the order of IRC's colour numbers.
COLORS = (
    *("white", "black", "navy", "green", "red", "brown", "purple", "orange"),
    *("yellow", "lime", "teal", "cyan", "blue", "pink", "grey", "silver"),
)
_SWITCHES = {"\x02": "bold", "\x1d": "italic", "\x1f": "underline", "\x0f": "reset"}
LINKS = ("link", "enclosure", "comments", "feed_link")
# A link that is cut leads nowhere.
_TEXTS = "|".join(name for name in (*VARIABLES, *ALIASES) if ALIASES.get(name, name) not in LINKS)
_WITH_LENGTH = rf"(?i:{_TEXTS}):[1-9]\d{{0,2}}"
_TOKEN = re.compile(
    rf"\$(?P<dollar>\$)|\$\{{(?P<braced>\w+|{_WITH_LENGTH})\}}|\$(?P<name>[A-Za-z_]+)"
    r"|(?P<code>[\x02\x1d\x1f\x0f])|(?P<ink>\x03)(?:(?P<color>\d\d?)(?:,\d\d?)?)?"
    r"|(?P<text>\$|[^$\x02\x03\x0f\x1d\x1f]+)"
)
# What other template languages do, which this one would print as it is.
_NAMES = "|".join([*VARIABLES, *ALIASES])
_MISTAKES = {
    r"\$\{[^\s{}]*(?![^\s{}]|[^${}]*\})": "config.template_unclosed",
    rf"\$\{{(?!\w+\}}|{_WITH_LENGTH}\}})[^}}]*\}}?": "config.template_not_a_name",
    rf"\$(?:{_NAMES})(?:[.|][a-z]\w*|\[[-\d:]+\]|:\d+|\{{\d+\}}|\(\d*\))": (
        "config.template_changes_variable"
    ),
    rf"\$\((?:{_NAMES})\)|%\((?:{_NAMES})\)s|(?<!\$)\{{+ ?(?:{_NAMES})\b[^{{}}]*\}}+": (
        "config.template_other_syntax"
    ),
}
_NOT_SYNTAX = re.compile(r"\$\$|://(?:[^\s$]|\$(?!\{))*")  # in an address, $id.html is meant


class Part(Struct, frozen=True):
    text: str = ""
    variable: str | None = None
    bold: bool = False
    italic: bool = False
    underline: bool = False
    color: int | None = None
    length: int | None = None  # the most characters of the variable


def parse_template(template: str) -> tuple[Part, ...]:
    """For a template as it is typed."""
    if len(template) > MAX_TEMPLATE_LENGTH:
        raise FeedhostError("config.template_too_long", limit=MAX_TEMPLATE_LENGTH)
    syntax = _NOT_SYNTAX.sub(" ", template)
    for shape, code in _MISTAKES.items():
        if found := re.search(shape, syntax, re.IGNORECASE):
            raise FeedhostError(code, text=found[0][:40])
    return parse_stored_template(template)


@lru_cache(maxsize=1024)
def parse_stored_template(template: str) -> tuple[Part, ...]:
    """For one that was accepted once, perhaps under other rules. Its mistakes are plain text."""
    parts = []
    style = Part()
    for token in _TOKEN.finditer(template):
        braced, _, length = (token["braced"] or "").partition(":")
        name = (braced or token["name"] or _SWITCHES.get(token["code"], "")).lower()
        name = ALIASES.get(name, name)
        if token["ink"]:
            number = int(token["color"] or 99)
            style = replace(style, color=number if number < len(COLORS) else None)
        elif not name:
            parts.append(replace(style, text=token["dollar"] or token["text"]))
        elif name in VARIABLES:
            parts.append(replace(style, variable=name, length=int(length or 0) or None))
        else:
            style = _switch(style, name)
    if not any(part.variable for part in parts):
        raise FeedhostError("config.template_without_variable")
    return tuple(parts)


def _switch(style: Part, name: str) -> Part:
    if name == "reset":
        return Part()
    if name in COLORS:
        return replace(style, color=COLORS.index(name))
    if name in _SWITCHES.values():
        return replace(style, **{name: not getattr(style, name)})
    known = [*VARIABLES, *COLORS, *_SWITCHES.values()]
    nearest = get_close_matches(name, known, n=1, cutoff=0)[0]
    raise FeedhostError("config.template_unknown_variable", name=name, nearest=nearest)
