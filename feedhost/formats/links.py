"""Links that are absolute, safe to follow and free of tracking."""

import re
from functools import lru_cache
from urllib.parse import quote, urljoin

MAX_LINK_LENGTH = 8192
MAX_BASE_LENGTH = 2048

_HOST_SCHEMES = frozenset({"http", "https", "gemini", "gopher", "ftp", "ftps", "irc", "ircs"})
SAFE_SCHEMES = _HOST_SCHEMES | {"mailto", "magnet", "xmpp", "tel", "geo"}

_SCRIPTS = (".php", ".asp", ".aspx", ".jsp", ".cgi", ".cfm")
_ALREADY_CLEAN = re.compile(r"https?://[a-zA-Z0-9.-]++(?::[0-9]{1,5}|)(?:/[!$-;=@-\[\]-~]*+|)")
_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):")
_AUTHORITY = re.compile(
    r"//(?:[^/?#]*@)?((?:\[[0-9a-fA-F:.]+\]|[^/?#@:\[\]%]+)(?::[0-9]{0,5})?)(?=[/?#]|\Z)"
)
_FEED_SCHEME = re.compile(r"^(?:feed|rss|itpc|pcast|podcast):(?:/*(?=(https?://))|//)", re.I)
_LINE_BREAK = re.compile(r"[\t\r\n] *")
_UNSAFE = re.compile(
    r'[\x00-\x20"<>\\\x7f-\xa0\s\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff'
    r"\ufeff\ufffe\uffff]"
)
_TRACKER = re.compile(
    r"""(?:amp;)?(?:
        (?:utm|mtm|itm|hsa)_\w+ | pk_(?:campaign|kwd|keyword|source|medium|content|cid)
      | at_(?:medium|campaign|custom\d)
      | (?:fb|g|d|y|ys|ms|tw|tt)clid | [gw]braid | gclsrc | srsltid | igshid | mc_[ce]id | mkt_tok
      | _hsenc | _hsmi | __hs(?:sc|tc|fp) | hsctatracking | _ga | _gl | _openstat | xtor
      | oly_(?:anon|enc)_id | vero_(?:id|conv) | wickedid
    )(?:=|\Z)""",
    re.I | re.X,
)


def clean_link(link: str | None, base: str | None) -> str | None:
    """The link made absolute, less its credentials and tracking, or None if it is unsafe."""
    if not link or len(link) > MAX_LINK_LENGTH:
        return None
    return link if _ALREADY_CLEAN.fullmatch(link) else _cleaned(link, base)


@lru_cache(maxsize=128)  # an item often gives one address several times
def _cleaned(link: str, base: str | None) -> str | None:
    link = _LINE_BREAK.sub("", link.strip())
    link = _UNSAFE.sub(lambda found: quote(found[0], errors="ignore"), link)
    if link and not _SCHEME.match(link):
        try:
            link = _join(base, link)
        except ValueError:
            return None
    scheme, colon, rest = link.partition(":")
    scheme = scheme.lower()
    if not colon or scheme not in SAFE_SCHEMES:
        return None
    if scheme in _HOST_SCHEMES:
        if not (authority := _AUTHORITY.match(rest)):
            return None
        rest = f"//{authority[1]}{_without_tracking(rest[authority.end() :])}"
    return f"{scheme}:{rest}"


def public_base(url: str | None) -> str | None:
    """A feed's address as a base for links, less the credentials, query and file name.

    Any of them may be a secret. A script keeps its name, which a link such as `?id=3` needs.
    """
    url = (url or "").partition("#")[0].partition("?")[0]
    return (
        clean_link(url, None) if url.endswith(_SCRIPTS) else clean_link(".", clean_link(url, None))
    )


def without_feed_scheme(url: str) -> str:
    """The web address behind a link that was made to open a feed reader or a podcast player."""
    return _FEED_SCHEME.sub(lambda found: "" if found[1] else "http://", url)


def _join(base: str | None, link: str) -> str:
    scheme, _, rest = (base or "").partition("://")
    if link.startswith("//"):
        return f"{scheme if rest else 'https'}:{link}"
    if not rest or len(rest) > MAX_BASE_LENGTH:
        return ""
    # urljoin knows few schemes, and an empty reference would inherit the base's query.
    page = rest.partition("?")[0].partition("#")[0]
    return scheme + urljoin(f"http://{page}", link).removeprefix("http")


def _without_tracking(path: str) -> str:
    path, mark, fragment = path.partition("#")
    if _TRACKER.match(fragment) and "=" in fragment:
        mark = fragment = ""
    if "?" in path:
        path, _, query = path.partition("?")
        if kept := [pair for pair in query.split("&") if not _TRACKER.match(pair)]:
            path += "?" + "&".join(kept)
    return path + mark + fragment
