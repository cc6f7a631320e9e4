"""Find the feeds that a web page points to."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from lxml import etree
from lxml.etree import Element

from feedhost.formats.links import clean_link, without_feed_scheme
from feedhost.formats.text import charset_of, decode, one_line, without_controls
from feedhost.model import FeedRef

MAX_CHOICES = 20
MAX_REFRESH_SECONDS = 10

_FEED_TYPE = re.compile(r"(?:application|text)/(?:x[-.])?(?:rss|atom|rdf|feed)\b", re.I)
_VAGUE_TYPE = re.compile(r"(?:application|text)/(?:xml|json)\b", re.I)
_FEED_ADDRESS = re.compile(
    r"""(?:/(?:feed|rss2?|atom)(?:\.(?:xml|json|php))?|\.(?:rss|atom|rdf)|/index\.xml
        |(?:rss|atom|feed)[\w/-]{0,60}\.xml|/feeds/posts/default)/?(?:\?|\Z)
      | [?&](?:feed|format|type)=(?:rss|atom) | ^https?://feeds\d?\.feedburner\.com/\w""",
    re.I | re.X,
)
_ICON = re.compile(r"(?<!\S)(?:apple-touch-)?icon(?!\S)", re.I)
_FEED_WORD = re.compile(r"\b(?:rss|atom|json ?feed)\b", re.I)
_FEED_LABEL = re.compile(r"(?:rss|atom)(?: [\d.]+)?(?:[ -]feed)?", re.I)
_COMMENTS = re.compile(r"/comments/(?:feed|default)|feed=comments-")
_SERVICES = re.compile(r"=https?(?::|%3A)|/https?(?::|%3A)", re.I)  # "add to", "validate"
_REFRESH = re.compile(r"\s*(?P<delay>\d{1,9})[\d.]*[\s;,]+(?:url\s*=)?(?P<url>.+)", re.I | re.S)
_LINK = re.compile(r'<([^<>]*+)>((?:[^,"<]++|"[^"]*+")*+)')
_PARAMETER = re.compile(r';\s*+(\w++)\s*+=\s*+(?:"([^"]*+)"|([^;\s]*+))')
_FORMAT_WORDS = re.compile(r"rss2?|atom|rdf|json|xml|feed|index|alt|format|\W", re.I)
_USUAL_BESIDE = ("feed", "index.xml", "feed.xml")
_USUAL_AT_ROOT = ("/feed", "/rss", "/feed.xml", "/atom.xml", "/rss.xml", "/index.xml")


def discover(body: bytes, url: str, content_type: str | None, links: str = "") -> list[FeedRef]:
    """The feeds that the page declares or, failing that, seems to link to. Comments come last.

    `links` is the answer's Link header.
    """
    page = _page(body, content_type)
    base = _base(page, url)

    def feeds(elements: Iterable[Element], base: str) -> Iterable[tuple[Element, FeedRef]]:
        for element in elements:
            href = without_feed_scheme(element.get("href", "").strip())
            link = clean_link(href, base)
            if link and link.startswith("http") and not href.startswith("#"):
                title = one_line(element.get("title") or element.text or "")
                yield element, FeedRef(link.partition("#")[0], title or None)

    declared = [*feeds(page.iter("link"), base), *feeds(_link_elements(links), url)]
    found = [ref for element, ref in declared if _declares_feed(element, ref)] or [
        ref for element, ref in feeds(page.iter("a"), base) if _looks_like_feed(element, ref)
    ]
    unique: dict[str, FeedRef] = {}
    for ref in sorted(found, key=lambda ref: bool(_COMMENTS.search(ref.url))):
        unique.setdefault(ref.url, ref)
    return list(unique.values())[:MAX_CHOICES]


def refresh_target(body: bytes, url: str, content_type: str | None, header: str = "") -> str | None:
    """Where a page sends the browser on to at once, by `<meta>` or by its Refresh header."""
    tags = (
        each.get("content", "")
        for each in _page(body, content_type).iter("meta")
        if each.get("http-equiv", "").strip().lower() == "refresh"
    )
    for instruction in filter(None, map(_REFRESH.match, (header, *tags))):
        link = clean_link(instruction["url"].strip().strip("'\""), url)
        if link and link.startswith("http") and float(instruction["delay"]) <= MAX_REFRESH_SECONDS:
            return link.partition("#")[0]
    return None


def declared_icons(body: bytes, url: str, content_type: str | None) -> list[str]:
    """The addresses of a page's icons, first those nearest to a size that stays sharp in a list."""

    def misfit(link: Element) -> int:
        size = re.match(r"[0-9]{1,4}", link.get("sizes", ""))
        usual = 180 if "apple" in link.get("rel", "").lower() else 32
        return abs((int(size[0]) if size else usual) - 64)

    page = _page(body, content_type)
    links = [each for each in page.iter("link") if _ICON.search(each.get("rel", ""))][:MAX_CHOICES]
    found = (clean_link(each.get("href"), _base(page, url)) for each in sorted(links, key=misfit))
    return [link for link in found if link and link.startswith("http")]


def main_feeds(offers: Sequence[FeedRef]) -> list[FeedRef]:
    """Less feeds of comments, and the same feed again in another format."""
    distinct: dict[str, FeedRef] = {}
    for offer in [each for each in offers if not _COMMENTS.search(each.url)] or offers:
        distinct.setdefault(_FORMAT_WORDS.sub("", offer.url), offer)
    return list(distinct.values())


def is_feed_address(url: str) -> bool:
    """By its look alone."""
    return bool(_FEED_ADDRESS.search(url) or urlsplit(url).path.endswith((".xml", ".json")))


def usual_addresses(url: str) -> list[str]:
    """Where a site that names no feed probably keeps one, likeliest first."""
    page = clean_link(url, None)
    if page is None:
        return []
    path = urlsplit(page).path
    folder = path.rpartition("/")[0] if "." in path.rpartition("/")[2] else path.rstrip("/")
    beside = [f"{folder}/{name}" for name in _USUAL_BESIDE] if folder else []
    links = (clean_link("/" + each.lstrip("/"), page) for each in (*beside, *_USUAL_AT_ROOT))
    return [link for link in links if link and link != page]


def _page(body: bytes, content_type: str | None) -> Element:
    text = decode(body, charset_of(content_type))
    page = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8"))
    return Element("html") if page is None else page


def _base(page: Element, url: str) -> str:
    bases = (clean_link(each.get("href"), url) for each in page.iter("base"))
    return next(filter(None, bases), url)


def hub_links(header: str, url: str) -> tuple[str | None, str | None]:
    """The first WebSub hub that a Link header names, and its topic."""
    links = {
        relation: clean_link(each.get("href"), url)
        for each in reversed(list(_link_elements(header)))
        for relation in each.get("rel", "").lower().split()
    }
    return links.get("hub"), links.get("self")


def _link_elements(header: str) -> Iterable[Element]:
    """A Link header, as the elements that say the same."""
    for href, parameters in _LINK.findall(header):
        given = {name.lower(): a or b for name, a, b in reversed(_PARAMETER.findall(parameters))}
        known = {name: given.get(name, "") for name in ("rel", "type", "title")} | {"href": href}
        yield Element("link", {name: without_controls(text) for name, text in known.items()})


def _declares_feed(link: Element, ref: FeedRef) -> bool:
    relations, kind = link.get("rel", "").lower().split(), link.get("type", "").strip()
    if "feed" in relations:
        return "html" not in kind
    if not {"alternate", "home"} & set(relations):
        return False
    # WordPress also declares its REST API as application/json.
    hinted = _FEED_ADDRESS.search(ref.url) or _FEED_WORD.search(ref.title or "")
    return bool(_FEED_TYPE.match(kind) or (hinted and (not kind or _VAGUE_TYPE.match(kind))))


def _looks_like_feed(anchor: Element, ref: FeedRef) -> bool:
    return not _SERVICES.search(ref.url) and bool(
        _FEED_TYPE.match(anchor.get("type", ""))
        or _FEED_ADDRESS.search(ref.url)
        or _FEED_LABEL.fullmatch(ref.title or "")
    )
