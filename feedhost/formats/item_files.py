"""Changes where the pictures, sound and film in sanitised HTML are fetched from."""

import re
from collections.abc import Callable
from html import escape, unescape

# `safe_html` closes every element, puts every value in double quotes, and leaves no `<` in text.
_TAG = re.compile(r'<([a-z][a-z0-9]*+)((?: [^\s=>]++="[^"]*+")++)>')
# Any other values, and then one that names files.
_VALUE = re.compile(
    r'(?= )((?: (?!(?:src|srcset|poster)=)[^\s=>]++="[^"]*+")*+)(?: ([a-z]++)="([^"]*+)")?'
)
_ANY_FILE = re.compile("<(?:img|source|audio|video) ")
WITH_FILES = {"img", "source", "audio", "video"}


def with_file_addresses(html: str, file_address: Callable[[str], str]) -> str:
    def tag(found: re.Match[str]) -> str:
        return file_tag(found[1], found[2], file_address) if found[1] in WITH_FILES else found[0]

    return _TAG.sub(tag, html) if _ANY_FILE.search(html) else html


def file_tag(name: str, values: str, file_address: Callable[[str], str]) -> str:
    def value(found: re.Match[str]) -> str:
        others, key, text = found.groups()
        if not key or text.startswith("data:"):
            return found[0]
        if key != "srcset":
            return f'{others} {key}="{escape(file_address(unescape(text)))}"'
        choices = (each.partition(" ") for each in unescape(text).split(", "))
        ours = ", ".join(file_address(url) + gap + size for url, gap, size in choices)
        return f'{others} {key}="{escape(ours)}"'

    return f"<{name}{_VALUE.sub(value, values)}>"
