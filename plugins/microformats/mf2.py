"""Plain values out of mf2py's results, in which a property may be text, HTML or a thing."""

from collections.abc import Collection, Iterator
from datetime import datetime
from html import escape
from typing import Any

import mf2py

Thing = dict[str, Any]


def parse(markup: str, base: str | None) -> dict[str, Any]:
    try:
        # filter_roots: Tailwind's h-full and the like are heights.
        return dict(mf2py.parse(markup, base, html_parser="lxml", filter_roots=True))
    except (RecursionError, ValueError):
        return {"items": [], "rels": {}}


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


def date(thing: Thing, name: str) -> datetime | None:
    try:
        return datetime.fromisoformat((text(thing, name) or "").upper())
    except ValueError:
        return None


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return text(value, "name") or _plain(value.get("value", ""))
    return str(value).strip()
