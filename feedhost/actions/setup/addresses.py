"""A feed's address as the file gives it, and whether a stored feed is at that address."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from feedhost.actions.lists import as_written
from feedhost.actions.mix_following import is_mix_address
from feedhost.actions.setup.difference import Difference
from feedhost.actions.setup.hiding import header_place, url_place
from feedhost.actions.setup.reading import SetupFile
from feedhost.actions.setup.references import fit_for_url, split
from feedhost.actions.setup.wanted import WantedFeed
from feedhost.actions.subscribing import header_lines
from feedhost.net.urls import feed_url, is_plugin_feed
from feedhost.problems import FeedhostError
from feedhost.store.announcing.setup_rows import Source
from feedhost.store.content.sharing import key_of


class Address(NamedTuple):
    url: str
    headers: str | None  # None if the file leaves them out
    written_url: str
    written_headers: dict[str, str]  # by the line that each makes
    is_private: bool

    def has_url_of(self, feed: Source) -> bool:
        """A feed that has moved by itself is still at the address that it was given."""
        if feed.url == self.url or plain_spelling(feed.url) == plain_spelling(self.url):
            return True
        return feed.key in self.keys(feed.headers if self.headers is None else self.headers)

    def keys(self, headers: str) -> set[str]:
        return {key_of(url, headers) for url in {self.url, plain_spelling(self.url)}}

    def remember(self, diff: Difference, feed_id: int) -> None:
        reference = diff.file.secrets.reference
        diff.remember(reference(url_place(feed_id), self.written_url, self.url, feed_id))
        for line, written in self.written_headers.items():
            diff.remember(reference(header_place(feed_id, line), written, line, feed_id))


def is_fetched(url: str) -> bool:
    return not (is_plugin_feed(url) or is_mix_address(url))


@lru_cache(maxsize=2**17)
def plain_spelling(url: str) -> str:
    try:
        return feed_url(url)
    except FeedhostError:
        return url


def read(file: SetupFile, feed: WantedFeed, namesakes: Sequence[Source]) -> Address | None:
    """None after a mistake. `namesakes` are the feeds that its rooms now have under its name."""
    path, written, url = ("feeds", feed.key), feed.table["url"].strip(), None
    marks = (each.given["private"].value for each in feed.followers if "private" in each.given)
    private = any(each.private for each in namesakes) or any(
        str(mark).lower() in ("true", "on", "yes") for mark in marks
    )
    with file.at(*path, "url"):
        stored = {each.url for each in namesakes}
        filled = file.secrets.fill(written, stored, fit_for_url)
        url = filled if filled in stored else _checked(filled, private or bool(split(written)[1]))
    lines, texts = {}, feed.table.get("headers", ())
    for at, text in enumerate(texts):
        with file.at(*path, "headers", at):
            # A stored secret is never sent to another address.
            known = [
                h
                for each in namesakes
                if url in (each.url, None)
                for h in each.headers.splitlines()
            ]
            line = header_lines([file.secrets.fill(text, known)])
            if url and not is_fetched(url):
                raise FeedhostError("setup.not_fetched")
            lines[at] = line
    if url is None or len(lines) < len(texts):
        return None
    headers = header_lines(lines.values()) if "headers" in feed.table else None
    return Address(url, headers, written, {lines[at]: texts[at] for at in lines}, private)


def _checked(url: str, is_secret: bool) -> str:
    if is_mix_address(url):
        return url.lower()
    try:
        return as_written(url)
    except FeedhostError:
        if is_secret:  # the reason would quote it
            raise FeedhostError("setup.bad_secret_url") from None
        raise
