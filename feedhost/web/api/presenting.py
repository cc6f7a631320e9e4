"""An item as an app gets it: with a title, and with its files at our own addresses."""

from functools import partial

from feedhost.formats.html import excerpt
from feedhost.formats.item_body import type_of
from feedhost.formats.item_files import with_file_addresses
from feedhost.model import Enclosure, Item
from feedhost.web.media.links import MediaLinks

TITLE_LENGTH = 80  # of one that is made from the text
MOST_ENCLOSURES = 20
_TITLE_SOURCE = 6000  # characters of HTML
_PLAYED = ("audio/", "video/", "image/")


class Presenter:
    def __init__(self, links: MediaLinks) -> None:
        self.links = links

    def title(self, item: Item) -> str:
        """Plain text."""
        entry = item.entry
        text = entry.summary or entry.content or ""
        return entry.title or excerpt(text[:_TITLE_SOURCE], TITLE_LENGTH)

    def proxied(self, item: Item, html: str) -> str:
        """From its sanitised HTML."""
        if not self.links.signer:
            return html
        return with_file_addresses(html, partial(self.links.file, item.feed_id))

    def enclosures(self, item: Item) -> list[Enclosure]:
        """Each has a type. What the proxy would refuse, such as a PDF, keeps its own address."""
        shown = []
        for each in item.entry.enclosures[:MOST_ENCLOSURES]:
            kind = type_of(each) or "application/octet-stream"
            url = self.links.file(item.feed_id, each.url) if kind.startswith(_PLAYED) else each.url
            shown.append(Enclosure(url, kind, each.length, each.duration))
        return shown
