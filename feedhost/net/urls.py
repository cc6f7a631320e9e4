"""Addresses as people type them, as they are dialled, and as they may be shown."""

import re
from functools import lru_cache
from ipaddress import IPv6Address
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from feedhost.net.tokens import HIDDEN, shown_path, shown_query
from feedhost.problems import FeedhostError

MAX_URL_LENGTH = 8192
PORTS = {"http": 80, "https": 443, "gemini": 1965}
PLUGIN_SCHEME = "plugin:"  # of a feed that a plugin fills, which is never fetched
_MAX_CITED = 100

_FEED_SCHEME = re.compile(r"(?:web\+)?feed:(?://)?(?=https?:)|((?:web\+)?feed:)(?=//)", re.I)
_BARE_HOST = re.compile(r"(?:[^/?#@]*@)?(?:\[[^]]*\]|[^/?#:@]+)(?::\d+)?(?:[/?#]|$)")
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PLUGIN_FEED = re.compile(r"plugin:[a-z][a-z0-9_-]{0,39}/[a-z0-9_][a-z0-9_.-]{0,99}")
_UNQUOTED = "".join(map(chr, range(0x21, 0x7F)))

_USERINFO = re.compile(r"(^|//)[^/?#]*@")
# A password typed with a raw /, ? or # in it reads as a port: no number, or after no real host.
_BROKEN_USERINFO = re.compile(
    r"^([a-z+]+://|)(?:[^/?#:@\[]*:(?!//|\d*(?:[/?#]|$))|(?!localhost:)[\w-]+:\d).*@", re.I
)


class Origin(NamedTuple):
    scheme: str
    host: str  # lower-case ASCII, with no brackets
    port: int

    @property
    def site(self) -> str:
        return self.host.removesuffix(".")

    @property
    def host_and_port(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.host_and_port.removesuffix(f":{PORTS[self.scheme]}")


class Location(NamedTuple):
    """A URL taken apart for dialling."""

    origin: Origin
    userinfo: str  # as written, or empty
    target: str  # the path and query, in ASCII

    @property
    def anonymous(self) -> str:
        return f"{self.origin.scheme}://{self.origin.authority}{self.target}"

    def __str__(self) -> str:
        return self.anonymous.replace("//", f"//{self.userinfo}@" if self.userinfo else "//", 1)


@lru_cache(maxsize=256)  # one poll asks several times
def locate(url: str) -> Location:
    """Take an absolute URL apart, or raise FeedhostError."""
    if len(url) > MAX_URL_LENGTH:
        raise FeedhostError("net.long_address", limit=MAX_URL_LENGTH)
    if _CONTROL.search(url):
        raise FeedhostError("net.control_in_address")
    try:
        parts = urlsplit(url)
        if parts.scheme not in PORTS:
            raise FeedhostError("net.bad_scheme", url=_cited(url))
        port = PORTS[parts.scheme] if parts.port is None else parts.port
        origin = Origin(parts.scheme, _ascii_host(parts.hostname or ""), port)
        if not port:
            raise ValueError
    except ValueError:
        code = "net.bad_host_or_password" if "@" in url else "net.bad_host"
        raise FeedhostError(code, url=_cited(url)) from None
    target = (parts.path or "/") + (parts.query and f"?{parts.query}")
    return Location(origin, parts.netloc.rpartition("@")[0], quote(target, _UNQUOTED))


def _cited(url: str) -> str:
    shown = redact(url)
    return f"'{shown[:_MAX_CITED]}…'" if len(shown) > _MAX_CITED else f"'{shown}'"


def _ascii_host(host: str) -> str:
    if ":" in host and "%" not in host:
        return IPv6Address(host).compressed
    if not host.isascii():
        import idna  # The standard library's codec follows the 2003 rules, which turn ß into ss.

        host = idna.encode(host, uts46=True).decode()
    if len(host) > 254 or not _HOST.fullmatch(host):
        raise ValueError(host)
    return host


def feed_url(text: str) -> str:
    """The one spelling of the address that a person typed or pasted."""
    url = text.replace("\ufeff", "").replace("\u200b", "").strip()
    if url[:1] + url[-1:] in ("<>", '""', "''"):
        url = url[1:-1].strip()
    if url.lower().startswith(PLUGIN_SCHEME) and "@" not in url:  # or it is a user's name
        return plugin_feed_url(url.replace("://", ":", 1).removesuffix("/"))
    if wrapped := _FEED_SCHEME.match(url):
        url = url[wrapped.end() :]
    if url.startswith("//"):
        url = f"https:{url}"
    elif _BARE_HOST.match(url):
        name = re.split("[/?#]", url)[0]
        if not (re.search("[.:]", name) or name.lower() == "localhost") or url.startswith(
            "mailto:"
        ):
            raise FeedhostError("net.not_an_address", url=_cited(url))
        url = f"https://{url}"
    return str(locate(str(locate(url))))  # Twice, because quoting can take it past the limit.


def plugin_feed_url(text: str) -> str:
    """The one spelling of `plugin:NAME/FEED`."""
    if not _PLUGIN_FEED.fullmatch(url := text.lower()):
        raise FeedhostError("polling.bad_plugin_feed", url=_cited(text))
    return url


def is_plugin_feed(url: str) -> bool:
    """Of an address in its one spelling."""
    return url.startswith(PLUGIN_SCHEME)


@lru_cache(maxsize=1024)
def host_of(url: str) -> str:
    """What limits per host are counted under: the name, whatever the scheme and port."""
    try:
        return locate(url).origin.site
    except FeedhostError:
        return ""


def same_origin(a: str, b: str) -> bool:
    try:
        return locate(a).origin == locate(b).origin
    except FeedhostError:
        return False


def without_password(url: str) -> str:
    """The address as the operator's own lists show it. Any text is accepted."""
    return _USERINFO.sub(r"\1", _BROKEN_USERINFO.sub(r"\1", url)) if "@" in url else url


def redact(url: str, private: bool = False) -> str:
    """The address as rooms and logs may see it. Any text is accepted."""
    if not private and _PLUGIN_FEED.fullmatch(url):
        return url
    url = without_password(_CONTROL.sub("", url[:MAX_URL_LENGTH])).partition("#")[0]
    address, mark, query = url.partition("?")
    start = address.find("/", address.find("//") + 2 if "//" in address else 0)
    site, path = (address, "") if start < 0 else (address[:start], address[start:])
    return f"{site}/{HIDDEN}" if private else site + shown_path(path) + mark + shown_query(query)
