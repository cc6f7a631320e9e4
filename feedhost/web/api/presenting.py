"""An item as an app gets it: with a title, and with its files at our own addresses."""

from functools import partial

from msgspec import Raw, Struct, json

from feedhost.formats.item_body import type_of
from feedhost.formats.item_files import with_file_addresses
from feedhost.model import Enclosure, Item
from feedhost.web.item_text import own_title
from feedhost.web.media.links import MediaLinks

MOST_ENCLOSURES = 20
_PLAYED = ("audio/", "video/", "image/")


class Presented(Struct, frozen=True, gc=False):
    """What is the same in both APIs, and whatever the user has marked."""

    title: str  # plain text
    html: Raw  # as a JSON string
    words: int
    enclosures: tuple[Enclosure, ...]


def present(links: MediaLinks, item: Item, html: str) -> Presented:
    """From its sanitised HTML."""
    if links.signer:
        html = with_file_addresses(html, partial(links.file, item.feed_id))
    files = enclosures(links, item) if item.entry.enclosures else ()
    return Presented(own_title(item.entry), Raw(json.encode(html)), html.count(" "), files)


def enclosures(links: MediaLinks, item: Item) -> tuple[Enclosure, ...]:
    """Each has a type. What the proxy would refuse, such as a PDF, keeps its own address."""
    shown = []
    for each in item.entry.enclosures[:MOST_ENCLOSURES]:
        kind = type_of(each) or "application/octet-stream"
        url = links.file(item.feed_id, each.url) if kind.startswith(_PLAYED) else each.url
        shown.append(Enclosure(url, kind, each.length, each.duration))
    return tuple(shown)
