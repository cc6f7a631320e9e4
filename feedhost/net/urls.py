"""Addresses as people type them, as they are dialled, and as they may be shown."""

import re
from functools import lru_cache
from ipaddress import IPv6Address
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from feedhost.model import FeedhostError

MAX_URL_LENGTH = 8192
PORTS = {"http": 80, "https": 443, "gemini": 1965}
HIDDEN = "***"

_FEED_SCHEME = re.compile(r"(?:web\+)?feed:(?://)?(?=https?:)|((?:web\+)?feed:)(?=//)", re.I)
_BARE_HOST = re.compile(r"(?:[^/?#@]*@)?(?:\[[^]]*\]|[^/?#:@]+)(?::\d+)?(?:[/?#]|$)")
_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_UNQUOTED = "".join(map(chr, range(0x21, 0x7F)))

_USERINFO = re.compile(r"^((?:[a-z][a-z0-9+.:-]*:)?//|)[^/?#]*@", re.I)
# A password typed with a raw /, ? or # in it reads as a port that is no number.
_BROKEN_USERINFO = re.compile(r"^([a-z+]+://|)[^/?#:@\[]*:(?!//|\d*(?:[/?#]|$)).*@", re.I | re.S)
_PARAMETER = re.compile(r"([^&;=]*)=([^&;]*)|([^&;=]+)")
_RUN = re.compile(r"(?:[A-Za-z0-9_+=~-]|%(?:2[BF]|3D)){16,}", re.I)
_WORDS = re.compile(r"(?:[A-Z]?[a-z]{3,16}){1,5}\d{0,4}|[A-Za-z]{0,6}\d{0,4}|\d{1,10}[a-z]{0,2}")
_AFTER_SECRET_NAME = re.compile(r"(/(?:tokens?|keys?|apikey|secret|auth)/|;\w+=)[^/]+", re.I)
# A secret's parameter can be called anything, so it is the harmless ones that are listed.
_HARMLESS = re.compile(
    r"action|alt|atom|author|c|cat|category|count|feed|filter|format|h|hl|json|lang|language|limit"
    r"|mode|order|output|page|paged|post_type|q|query|rss2?|s|search|section|sort|tags?|term|title"
    r"|topic|type|view|xml",
    re.I,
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


def locate(url: str) -> Location:
    """Take an absolute URL apart, or raise FeedhostError."""
    if len(url) > MAX_URL_LENGTH:
        raise FeedhostError(f"the address is longer than {MAX_URL_LENGTH} characters")
    if _CONTROL.search(url):
        raise FeedhostError("the address has a control character in it")
    try:
        parts = urlsplit(url)
        if parts.scheme not in PORTS:
            raise FeedhostError(f"'{redact(url)}' is not an http, https or gemini address")
        port = PORTS[parts.scheme] if parts.port is None else parts.port
        origin = Origin(parts.scheme, _ascii_host(parts.hostname or ""), port)
        if not port:
            raise ValueError
    except ValueError:
        cure = "; in a password, write / ? # as %2F %3F %23" if "@" in url else ""
        raise FeedhostError(f"'{redact(url)}' has no valid host name and port{cure}") from None
    target = (parts.path or "/") + (parts.query and f"?{parts.query}")
    return Location(origin, parts.netloc.rpartition("@")[0], quote(target, _UNQUOTED))


def _ascii_host(host: str) -> str:
    if ":" in host:
        return IPv6Address(host).compressed
    if not host.isascii():
        import idna  # The standard library's codec follows the 2003 rules, which turn ß into ss.

        host = idna.encode(host, uts46=True).decode()
    if len(host) > 254 or not _HOST.fullmatch(host):
        raise ValueError(host)
    return host


def feed_url(text: str) -> str:
    """The one spelling of the address that a person typed or pasted."""
    url = text.strip().strip("\ufeff\u200b")
    if url[:1] + url[-1:] in ("<>", '""', "''"):
        url = url[1:-1].strip()
    if wrapped := _FEED_SCHEME.match(url):
        url = url[wrapped.end() :]
    if url.startswith("//"):
        url = f"https:{url}"
    elif "://" not in url.partition("?")[0] and _BARE_HOST.match(url):
        name = re.split("[/?#]", url)[0]
        if not (re.search("[.:]", name) or name.lower() == "localhost") or url.startswith(
            "mailto:"
        ):
            raise FeedhostError(f"'{redact(url)}' is not an address like https://example.org/feed")
        url = f"https://{url}"
    return str(locate(str(locate(url))))  # Twice, because quoting can take it past the limit.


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


def redact(url: str) -> str:
    """The address as rooms and logs may see it. Any text is accepted."""
    url = _CONTROL.sub("", url[:MAX_URL_LENGTH])
    url = _USERINFO.sub(r"\1", _BROKEN_USERINFO.sub(r"\1", url)).partition("#")[0]
    address, mark, query = url.partition("?")
    start = address.find("/", address.find("//") + 2 if "//" in address else 0)
    site, path = (address, "") if start < 0 else (address[:start], address[start:])
    path = _hide_tokens(_AFTER_SECRET_NAME.sub(rf"\1{HIDDEN}", path))
    return site + path + mark + _PARAMETER.sub(_redact_parameter, query)


def _redact_parameter(match: re.Match[str]) -> str:
    name, value, lone = match.groups()
    if lone:
        return lone if _HARMLESS.fullmatch(lone) else HIDDEN
    if not value:
        return f"{name}=" if _HARMLESS.fullmatch(name) else HIDDEN  # It may be padded base64.
    shown = _HARMLESS.fullmatch(name) and not re.search("[=@/]", unquote(value))
    return f"{_hide_tokens(name)}={_hide_tokens(value) if shown else HIDDEN}"


def _hide_tokens(text: str) -> str:
    """Hide each long run of letters and digits that does not read as words."""

    def judge(run: re.Match[str]) -> str:
        words = re.split("[-_+]", run[0])
        return run[0] if all(map(_WORDS.fullmatch, words)) else HIDDEN

    return _RUN.sub(judge, text)
