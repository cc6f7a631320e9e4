"""Plain values out of mf2py's results, in which a property may be text, HTML or a thing."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from html import escape
from typing import Any

import mf2py
from lxml import etree

Thing = dict[str, Any]

MOST_REREADINGS = 50_000

_ROOT = re.compile(r"(?<!\S)h-(?:\w+-)?[a-z]")
_PROPERTY = re.compile(r"(?<!\S)(?:p|u|e|dt)-(?:\w+-)?[a-z]")
_OLD_ROOTS = {"vcard", "vevent", "hreview", "hproduct", "adr", "geo"}


def parse(markup: str, base: str | None) -> dict[str, Any]:
    with suppress(RecursionError, ValueError):
        if _is_tractable(markup):
            # filter_roots: Tailwind's h-full and the like are heights.
            return dict(mf2py.parse(markup, base, html_parser="lxml", filter_roots=True))
    return {"items": [], "rels": {}, "rel-urls": {}}


def _is_tractable(markup: str) -> bool:
    """mf2py reads a nested thing once for each property that it fills, which multiplies."""
    root = etree.fromstring(markup.encode(), etree.HTMLParser(encoding="utf-8"))
    waiting, rereadings = [] if root is None else [(root, 1)], 0
    while waiting and rereadings <= MOST_REREADINGS:
        element, times = waiting.pop()
        classes = element.get("class", "")
        if _ROOT.search(classes):
            times *= max(len(_PROPERTY.findall(classes)), 1)
        elif _OLD_ROOTS.intersection(classes.split()):
            times *= max(len(classes.split()) - 1, 1)
        rereadings += times - 1
        waiting += [(child, times) for child in element.iterchildren("*")]
    return rereadings <= MOST_REREADINGS


def things_in(things: list[Any], within: Collection[str] | None = None) -> Iterator[Thing]:
    """In document order, with what they hold: all of it, or only the children of some types."""
    for thing in things:
        if isinstance(thing, dict) and "type" in thing:
            yield thing
            if within is None:
                for values in thing["properties"].values():
                    yield from things_in(values)
            if within is None or set(within) & set(thing["type"]):
                yield from things_in(thing.get("children", []), within)


def texts(thing: Thing, name: str) -> list[str]:
    return [
        plain for value in thing.get("properties", {}).get(name, ()) if (plain := _plain(value))
    ]


def text(thing: Thing, name: str) -> str | None:
    return next(iter(texts(thing, name)), None)


def html(thing: Thing, name: str) -> str | None:
    for value in thing["properties"].get(name, ()):
        is_html = isinstance(value, dict) and "html" in value
        return str(value["html"]) if is_html else escape(_plain(value))
    return None


def names(thing: Thing, name: str) -> str | None:
    """All of them on one line. An address is no name."""
    return (
        ", ".join(dict.fromkeys(each for each in texts(thing, name) if "://" not in each)) or None
    )


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return text(value, "name") or _plain(value.get("value", ""))
    return str(value).strip()
