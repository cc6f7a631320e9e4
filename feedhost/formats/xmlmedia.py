"""The files that come with an item: enclosures, and the pictures of Media RSS."""

import re
from collections.abc import Iterable

from feedhost.formats.entry import make_enclosure, make_picture, number, seconds
from feedhost.formats.xmlnames import role_of
from feedhost.formats.xmltext import title_of
from feedhost.formats.xmltree import Element, tag_of
from feedhost.model import Enclosure, Picture

_PICTURE = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)\b", re.I)
_AVATAR = re.compile(r"gravatar\.com/avatar/")  # WordPress.com adds the author's to every post


def read_files(
    files: Iterable[tuple[Element, str | None]], duration: str | None
) -> tuple[list[Enclosure | None], list[Picture | None]]:
    """From elements and their addresses. A Media RSS picture illustrates, and is no enclosure."""
    enclosures: list[Enclosure | None] = []
    pictures: list[Picture | None] = []
    sized: dict[object, tuple[int, int]] = {}  # a picture's place in the list, and its width
    for file, url in files:
        kind = file.get("type")
        if not url or kind == "application/x-shockwave-flash":  # YouTube's dead player
            continue
        medium = kind or file.get("medium") or ("image" if _PICTURE.search(url) else "")
        is_image = medium.lower().startswith("image")
        description = _description(file) if is_image else None
        if not (is_image and role_of(tag_of(file)) == "media"):
            length = number(file.get("length") or file.get("fileSize"))
            time = seconds(file.get("duration") or duration)
            enclosures.append(make_enclosure(url, kind, length, time))
            if description:
                pictures.append(make_picture(url, description))
        elif not _AVATAR.search(url):
            picture, width = make_picture(url, description), number(file.get("width")) or 0
            key = (_group(file), description) if _group(file) is not None else url.partition("?")[0]
            place, widest = sized.get(key, (0, 0))
            if not (width and widest) or width == widest:
                sized[key] = len(pictures), width
                pictures.append(picture)
            elif width > widest:  # the same picture in another size
                sized[key] = place, width
                pictures[place] = picture
    return enclosures, pictures


def _group(file: Element) -> Element | None:
    parent = file.getparent()
    return parent if parent is not None and role_of(tag_of(parent)) == "group" else None


def _description(file: Element) -> str | None:
    parts = {role_of(tag_of(child)): child for child in file}
    return (
        title_of(parts.get("media_summary"))
        or title_of(parts.get("other_title"))
        or file.get("title")
    )
