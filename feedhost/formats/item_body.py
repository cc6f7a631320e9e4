"""An item's text and the pictures that come beside it, as safe HTML for pages and apps."""

import re
from collections.abc import Iterable
from html import escape, unescape
from mimetypes import guess_type

from msgspec.structs import replace

from feedhost.formats.sanitize import safe_html
from feedhost.model import Enclosure, Entry, Item, Picture

MOST_PICTURES = 20
_SHOWN = re.compile(r'<img[^>]* src="([^"]+)"')
_SIZE = re.compile(r"-(?:\d+x\d+|scaled)(?=\.\w+$)")  # as WordPress names its copies
_PICTURE_NAMES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif")


def body_html(entry: Entry, item_id: int | None = None, has_player: bool = False) -> str:
    """The id keeps its footnotes its own."""
    scope = None if item_id is None else str(item_id)
    text = safe_html(entry.content or entry.summary or "", entry.base, scope)
    if not (entry.enclosures or entry.pictures or entry.thumbnail):
        return text
    figures = "".join(map(_figure, _pictures(entry, text, has_player)))
    leads = figures.count("<img") == 1 and "<img" not in text
    return figures + text if leads else text + figures


def bodies_html(items: Iterable[Item]) -> list[str]:
    return [body_html(item.entry, item.id) for item in items]


def with_text(entry: Entry, html: str | None) -> Entry:
    """With a plugin's view of it, if there is one, in place of its own text."""
    return replace(entry, content=html, base=entry.link) if html else entry


def type_of(file: Enclosure) -> str:
    return file.type or guess_type(file.url.partition("?")[0])[0] or ""


def medium(file: Enclosure) -> str:
    """Such as audio, video or image."""
    return type_of(file).partition("/")[0]


def _pictures(entry: Entry, text: str, has_player: bool) -> list[Picture]:
    """Those that the text does not show already, in any size."""
    media = {each.url: medium(each) for each in entry.enclosures}
    found = {url: Picture(url) for url, kind in media.items() if kind == "image"}
    found |= {each.url: each for each in entry.pictures}
    if (
        entry.thumbnail
        and (has_player or "video" in media.values())
        and entry.thumbnail not in media
    ):
        found.pop(entry.thumbnail, None)  # it is the player's poster
    elif entry.thumbnail and not found and "<img" not in text:
        return [Picture(entry.thumbnail)]
    shown = {_any_size(unescape(url)) for url in _SHOWN.findall(text)} if found else set()
    return [each for each in found.values() if _any_size(each.url) not in shown][:MOST_PICTURES]


def _any_size(url: str) -> str:
    path = url.partition("?")[0].partition("://")[2]
    return _SIZE.sub("", path) if path.lower().endswith(_PICTURE_NAMES) else url


def _figure(picture: Picture) -> str:
    """It is sanitised too, for it may be a tracker."""
    words = escape(picture.description or "")
    image = safe_html(f'<img alt="{words}" src="{escape(picture.url)}">', None)
    caption = words and f'<figcaption aria-hidden="true">{words}</figcaption>'
    return image and f"<figure>{image}{caption}</figure>"
