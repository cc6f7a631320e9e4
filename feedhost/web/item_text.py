"""The title and the first words by which an item is listed."""

from collections.abc import Callable
from functools import lru_cache

from feedhost.formats.html import excerpt
from feedhost.language import _
from feedhost.model import Entry

TITLE_LENGTH = 80  # of one that is made from the text
TEASER_LENGTH = 200
_TEASER_SOURCE = 6000  # characters of HTML

_Excerpt = Callable[[str, int], str]
_remembered = lru_cache(maxsize=256)(excerpt)  # a list's first page is shown again and again


def title_of(entry: Entry) -> str:
    return own_title(entry, _remembered) or _("Untitled")


def own_title(entry: Entry, cut: _Excerpt = excerpt) -> str:
    return entry.title or _opening(entry, TITLE_LENGTH, cut)


def _opening(entry: Entry, length: int, cut: _Excerpt = _remembered) -> str:
    return cut((entry.summary or entry.content or "")[:_TEASER_SOURCE], length)


def teaser(entry: Entry, length: int = TEASER_LENGTH) -> str:
    """The first words, less any that a post without a title has for one."""
    title = title_of(entry)
    start = title.removesuffix("…").removesuffix("...")
    if start == title:
        text = _opening(entry, length)
        return "" if text == title else text
    return _opening(entry, len(start) + length).removeprefix(start).lstrip(" ,;:")
