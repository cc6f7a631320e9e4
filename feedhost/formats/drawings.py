"""A sign for each inline SVG drawing, which the sanitiser removes since one can hold a script."""

import re
from html import escape

from feedhost.formats.html import REST_OF_TAG, attributes, label
from feedhost.model import shortened

_LONGEST_NAME = 200
_LARGEST_ICON = {"": 32, "px": 32, "em": 2, "rem": 2}
_SVG = re.compile(rf"<(/?)svg(?=[\s/>])({REST_OF_TAG})(?:\s*+<title[^<>]*+>([^<]*+))?", re.I)
_LENGTH = re.compile(r"\s*(\d{1,6}(?:\.\d*)?)\s*([a-z]*)\s*")


def with_signs(html: str) -> str:
    depth = 0

    def signed(tag: re.Match[str]) -> str:
        nonlocal depth
        outermost = not (depth or tag[1])
        depth = max(depth - 1, 0) if tag[1] else depth + (not tag[2].endswith("/>"))
        values = {name.lower(): value for name, value in attributes(tag[2]).items()}
        if not outermost or _is_icon(values):
            return tag[0]
        name = shortened(label(values.get("aria-label") or tag[3] or ""), _LONGEST_NAME)
        return f"<em>[Drawing not shown{name and ': '}{escape(name)}]</em>{tag[0]}"

    return _SVG.sub(signed, html)


def _is_icon(values: dict[str, str]) -> bool:
    """Such as the link symbol beside a heading, which nobody misses."""
    width = _LENGTH.fullmatch(values.get("width") or values.get("viewbox", "").rpartition(" ")[2])
    small = width and float(width[1]) <= _LARGEST_ICON.get(width[2], 0)
    return bool(small) or values.get("aria-hidden") == "true"
