"""Links as words, for `link:`. Each has a sign before it, so that no plain word finds it."""

import re
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

from feedhost.query.words import fold

# Folding turns these signs into spaces, so no text can spell a word that has one.
_WORD = "¡".encode()
_SITE = "¿".encode()
_SPACE_AND_WORD = b" " + _WORD
_MOST_CHARACTERS = 2000
_MOST_LABELS = 8

_ADDRESS = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9+.-]*://)(?:[^/?#]*@)?)?(?:www\.|\*\.)?(?P<host>[^/?#:]*)(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_HOST = re.compile(r"(?:[\w-]+\.)+(?:[^\W\d_]{2,}|xn--[\w-]+)|\d+(?:\.\d+){3}")
_FILE = re.compile(r".*\.(?:pdf|html?|php|aspx?|txt|xml|json|mp[34]|m4a|ogg|png|jpe?g|gif|gz|xz)")


def fold_link(link: str) -> bytes:
    """A word for its site and for each domain above that, and then all its words in order."""
    _, host, rest = _split(link[:_MOST_CHARACTERS])
    return _fold_host(host) + _marked(rest)


def link_phrases(text: str, prefix: bool) -> list[tuple[bytes, ...]]:
    """What a link must have: the site, if the text begins with one, and the words in order."""
    scheme, host, rest = _split(text)
    words = tuple((_marked(host) + _marked(rest)).split())
    named = scheme or (_HOST.fullmatch(host) and not _FILE.fullmatch(host))
    if not (named and _marked(host)) or (prefix and not rest):
        return [words] if words else []
    return [(_site(host),), words] if _marked(rest) else [(_site(host),)]


def _split(link: str) -> tuple[str | None, str, str]:
    address = _ADDRESS.fullmatch(link)
    assert address, "every part is optional"
    scheme, host, rest = address.groups()
    host = host.lower()
    if "xn--" in host:
        with suppress(UnicodeError):
            host = host.encode().decode("idna")
    return scheme, host, unquote(rest)


@lru_cache(maxsize=1024)
def _fold_host(host: str) -> bytes:
    labels = host.split(".")[-_MOST_LABELS:]
    domains = (".".join(labels[at:]) for at in range(max(len(labels) - 1, 1)))
    return b" ".join(map(_site, domains)) + _marked(host)


def _site(host: str) -> bytes:
    return _SITE + _SITE.join(_WORD.join(fold(label).split()) for label in host.split("."))


def _marked(text: str) -> bytes:
    return _SPACE_AND_WORD.join([b"", *fold(text).split()])
