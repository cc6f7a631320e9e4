"""Gemtext pages as feeds. The host speaks the Gemini protocol, and reads Atom over it."""

import re

from feedhost.sdk import Document, Item, Page, Plugin, read_date

plugin = Plugin()

# Web servers seldom know gemtext, and call it one of the last two.
TYPES = ("text/gemini", "text/plain", "application/octet-stream")

_LINK = re.compile(r"=>\s*(\S+)\s+(.+)")
_SHANNON = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d[^,\s]*),([^,]*),(.*)")
_DATED = re.compile(r"(\d{4}-\d\d-\d\d)(?!\d)(?:T\d\d:[\d:.+Z-]*)?\s*(?:[:|,·•–—]+|-+(?!\S))?(.*)")


@plugin.source(types=TYPES, markers="=>")
def gemtext(page: Page) -> Document | None:
    title, items, preformatted = None, [], False
    for line in page.text.split("\n"):
        if line.startswith("```"):
            preformatted = not preformatted
        elif preformatted:
            continue
        elif line.startswith("#") and not line.startswith("##"):
            title = title or line[1:].strip()
        elif (link := _LINK.match(line.rstrip())) and (item := _item(*link.groups())):
            items.append(item)
    return Document(items, title, page.base) if items else None


def _item(link: str, label: str) -> Item | None:
    if (found := _SHANNON.match(label)) and (published := read_date(found[1])):
        when, author, title = (part.strip() for part in found.groups())
        return Item(link=link, published=published, author=author or None, title=title or when)
    if (found := _DATED.match(label)) and (day := read_date(found[1])):
        return Item(link=link, published=day.replace(hour=12), title=found[2].strip() or label)
    return None
