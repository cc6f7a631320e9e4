"""Takes the secrets of a feed's addresses out of what the feed says.

Private feeds repeat their token in links, ids and text, and relative links inherit it.
"""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote, unquote_plus, urlsplit

import msgspec

from feedhost.model import Entry, Picture
from feedhost.net import tokens

Address = tuple[str, str]  # a URL and its header lines

_SHORTEST_SECRET = 6  # anything shorter would also be found in innocent text


class Redaction:
    def __init__(self, addresses: Iterable[Address], private: bool = False) -> None:
        """`private` says that any part of an address may be secret, however it looks."""
        found = {each for url, headers in addresses for each in secrets_of(url, headers, private)}
        self.secrets = tuple(sorted(found, key=lambda each: (-len(each), each)))
        self._secret = re.compile("|".join(map(_pattern, self.secrets))) if found else None

    def entry(self, entry: Entry) -> Entry:
        if not self._secret:
            return entry
        entry = msgspec.structs.replace(
            entry,
            link=self.link(entry.link),
            comments=self.link(entry.comments),
            thumbnail=self.link(entry.thumbnail),
            enclosures=tuple(each for each in entry.enclosures if self.link(each.url)),
            pictures=tuple(
                Picture(url, each.description)
                for each in entry.pictures
                if (url := self.link(each.url))
            ),
            base=self.link(entry.base),
        )
        return msgspec.convert(self._scrubbed(msgspec.to_builtins(entry)), Entry)

    def link(self, url: str | None) -> str | None:
        """Less the parameters that hold a secret, or None if one is elsewhere in it."""
        if not (url and self._secret and self._secret.search(url)):
            return url
        address, _, query = url.partition("?")
        kept = "&".join(pair for pair in query.split("&") if not self._secret.search(pair))
        shorter = f"{address}?{kept}".rstrip("?")
        return None if self._secret.search(shorter) else shorter

    def text(self, text: str) -> str:
        return self._secret.sub(_hidden, text) if self._secret else text

    def _scrubbed(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._scrubbed(each) for each in value]
        return self.text(value) if isinstance(value, str) else value


def _pattern(secret: str) -> str:
    """A last slash only ends a word: it may be missing, or begin the next secret."""
    return re.escape(secret.removesuffix("/")) + r"(?![\w-])" * secret.endswith("/")


def _hidden(secret: re.Match[str]) -> str:
    """A first slash stays, or the rest of a path would read as part of the host."""
    return "/" * secret[0].startswith("/") + tokens.HIDDEN


@lru_cache(maxsize=256)  # each line about a feed asks
def secrets_of(url: str, headers: str = "", private: bool = False) -> frozenset[str]:
    """In each spelling that an item might use."""
    parts = urlsplit(url)
    shown = tokens.shown_path(parts.path)
    found = {parts.password or parts.username or "", parts.netloc.rpartition("@")[0]}
    found |= {run for run in re.findall(r"[^/;=.]+", parts.path) if run not in shown}
    found.update(tokens.secrets_in_query(parts.query))
    found.update(tokens.random_parts(" ".join([*found, headers])))
    for name, _, value in (line.partition(": ") for line in headers.splitlines()):
        if private or tokens.is_secret_name(name):
            found.update(re.findall(r"[^\s;=]+(?=\s*(?:;|=*$))", value))
    if private:
        found.update(_every_part(parts.path, parts.query))
    if tokens.shown_query(parts.query) != parts.query:
        found.add(f"{parts.path}?{parts.query}")
    found |= {each.replace("&", "&amp;") for each in found}
    found |= {spell(each) for each in found for spell in (unquote, unquote_plus)}
    found |= {quote(each, safe="") for each in found}
    return frozenset(each for each in found if len(each) >= _SHORTEST_SECRET)


def _every_part(path: str, query: str) -> Iterable[str]:
    yield path
    for segment in path.split("/"):
        if not tokens.FEED_WORD.fullmatch(segment):
            yield from (f"/{segment}/", segment, segment.rpartition(".")[0])
    for pair in re.split("[&;]", query):
        yield from (pair, pair.partition("=")[2])
