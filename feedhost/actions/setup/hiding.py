"""Puts references in the place of secrets, for `dump`."""

import re
from collections.abc import Mapping
from itertools import count

from feedhost.actions.setup.references import between, digest, escape, split
from feedhost.net.tokens import HIDDEN
from feedhost.net.urls import is_plugin_feed, redact
from feedhost.room import MIX_SCHEME, Room
from feedhost.store.announcing.setup_rows import Reference

_PLAIN_HEADERS = ("accept", "accept-language", "user-agent")
_LOGIN = re.compile(r"(?<=://)[^/?#]*(?=@)")


def url_place(feed_id: int) -> str:
    return f"feed {feed_id} url"


def header_place(feed_id: int, line: str) -> str:
    return f"feed {feed_id} header {line.partition(':')[0]}"


def key_place(room: Room) -> str:
    return f"room {room} key"


def shown_url(written: str, private: bool) -> str:
    """An address as the file has it, for a message."""
    plain, names = split(written)
    if _shows_nothing(hidden := HIDDEN.join(plain), private):
        return written
    return redact(hidden, private or bool(names))


class Hider:
    """What was once given by a reference stays secret, however plain it looks."""

    def __init__(self, remembered: Mapping[str, Reference]) -> None:
        self.variables: dict[str, str] = {}
        self._remembered = remembered
        self._taken = {name for each in remembered.values() for name in split(each.written)[1]}

    def remembers(self, place: str) -> bool:
        return place in self._remembered

    def text(self, place: str, value: str, is_secret: bool, *words: str) -> str:
        """`words` make the name of a new variable."""
        if written := self._as_given(place, value):
            return written
        is_secret = is_secret or place in self._remembered
        return self._new(value, *words) if is_secret and value else escape(value)

    def header(self, feed_id: int, line: str, private: bool, *words: str) -> str:
        place, (name, _, value) = header_place(feed_id, line), line.partition(": ")
        is_plain = name.lower() in _PLAIN_HEADERS and not private and place not in self._remembered
        if is_plain or not value:
            return escape(line)
        return self._as_given(place, line) or f"{name}: {self._new(value, *words, name)}"

    def url(self, feed_id: int, url: str, private: bool, *words: str) -> str:
        if given := self._remembered.get(place := url_place(feed_id)):
            is_hidden = _shows_nothing(HIDDEN.join(split(given.written)[0]), private)
            written = self._as_given(place, url) if is_hidden else None
            return written or self._new(url, *words, "url")
        if is_plugin_feed(url) or url.startswith(MIX_SCHEME):
            return url
        shown = redact(url)
        if _LOGIN.search(url):
            shown = shown.replace("://", f"://{HIDDEN}@", 1)
        plain = shown.split(HIDDEN)
        if private or (secrets := between(plain, url)) is None or "$" in shown:
            return escape(url) if shown == url and not private else self._new(url, *words, "url")
        written = plain[0]
        for secret, piece in zip(secrets, plain[1:], strict=True):
            parameter = re.search(r"([^?&;/]+)=$", written)
            what = parameter[1] if parameter else "login" if piece[:1] == "@" else "token"
            written += self._new(secret, *words, what) + piece
        return written

    def _as_given(self, place: str, value: str) -> str | None:
        given = self._remembered.get(place)
        if not given or given.digest != digest(value):
            return None
        plain, names = split(given.written)
        for name, secret in zip(names, between(plain, value) or (), strict=False):
            if not name.startswith("file:"):
                self.variables.setdefault(name, secret)
        return given.written

    def _new(self, secret: str, *words: str) -> str:
        stem = "_".join(re.findall("[A-Z0-9]+", " ".join(("feedhost", *words)).upper()))
        numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(each for each in numbered if each not in self._taken)
        self._taken.add(name)
        self.variables[name] = secret
        return f"${{{name}}}"


def _shows_nothing(url: str, private: bool) -> bool:
    """Of an address that has `***` where its references were."""
    if url.startswith(MIX_SCHEME):
        return True
    if login := _LOGIN.search(url):
        if not login[0].endswith(HIDDEN):
            return False
        url = url.replace(f"{login[0]}@", "", 1)
    return url == HIDDEN or redact(url, private) == url
