"""Keeps what is secret in a feed's address out of the pages that anyone may see.

Private feeds repeat their token in links, ids and text, and relative links inherit it.
"""

import re
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import msgspec
from msgspec import Struct

from feedhost.model import Entry
from feedhost.net.urls import HIDDEN, host_of, redact
from feedhost.store.feeds import Feed

_SHORTEST_SECRET = 6  # anything shorter would also be found in innocent text
_SECRET_NAME = re.compile(r"token|key|secret|auth|pass|sig|private|session|credential", re.I)


class Source(Struct, frozen=True):
    """A feed as the public knows it."""

    title: str
    site: str | None


class Discretion:
    def __init__(self, feed: Feed) -> None:
        secrets = sorted(_secrets(feed), key=len, reverse=True)
        self._secret = re.compile("|".join(map(re.escape, secrets))) if secrets else None
        # A list that was imported may have given the address for a title.
        title = feed.title if feed.title and "://" not in feed.title else host_of(feed.url)
        site = None if feed.site == feed.url else self._link(feed.site)
        self.source = Source(self._scrubbed(title), site)

    def entry(self, entry: Entry) -> Entry:
        if not self._secret:
            return entry
        entry = msgspec.structs.replace(
            entry,
            link=self._link(entry.link),
            comments=self._link(entry.comments),
            thumbnail=self._link(entry.thumbnail),
            enclosures=tuple(each for each in entry.enclosures if self._link(each.url)),
            base=self._link(entry.base),
        )
        return msgspec.convert(self._scrubbed(msgspec.to_builtins(entry)), Entry)

    def _link(self, url: str | None) -> str | None:
        """Less the parameters that hold a secret, or None if one is elsewhere in it."""
        if not (url and self._secret and self._secret.search(url)):
            return url
        address, _, query = url.partition("?")
        kept = "&".join(pair for pair in query.split("&") if not self._secret.search(pair))
        return None if self._secret.search(address) else f"{address}?{kept}".rstrip("?")

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._scrubbed(each) for each in value]
        return self._secret.sub(HIDDEN, value) if self._secret and isinstance(value, str) else value


def _secrets(feed: Feed) -> set[str]:
    parts = urlsplit(feed.url)
    shown = redact(feed.url)
    found = {parts.password or parts.username or ""}
    found |= {run for run in re.findall(r"[^/;=.]+", parts.path) if run not in shown}
    for name, value in parse_qsl(parts.query, keep_blank_values=True):
        looks_random = HIDDEN in redact(f"https://host/{value or name}")
        if looks_random or _SECRET_NAME.search(name):
            found.add(value or name)
    for name, _, value in (line.partition(": ") for line in feed.headers.splitlines()):
        if _SECRET_NAME.search(name) or name.lower() == "cookie":
            found.update(re.findall(r"[^\s;=]+(?=\s*(?:;|=*$))", value))
    # An address that is secret as a whole, whatever its parameters are called.
    found |= {parts.query} if urlsplit(shown).query != parts.query else set()
    found |= {each.replace("&", "&amp;") for each in found}
    spellings = {spell for each in found for spell in (each, unquote(each), quote(each, safe=""))}
    return {each for each in spellings if len(each) >= _SHORTEST_SECRET}
