"""Find the feeds that a web page points to."""

import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from lxml import etree

from feedhost.formats.links import clean_link, without_feed_scheme
from feedhost.formats.text import charset_of, decode, one_line
from feedhost.model import FeedRef

MAX_CHOICES = 20

_FEED_TYPE = re.compile(r"(?:application|text)/(?:x[-.])?(?:rss|atom|rdf|feed)\b", re.I)
_VAGUE_TYPE = re.compile(r"(?:application|text)/(?:xml|json)\b", re.I)
_FEED_ADDRESS = re.compile(
    r"""(?:/(?:feed|rss2?|atom)(?:\.(?:xml|json|php))?|\.(?:rss|atom|rdf)|/index\.xml
        |(?:rss|atom|feed)[\w/-]{0,60}\.xml|/feeds/posts/default)/?(?:\?|\Z)
      | [?&](?:feed|format|type)=(?:rss|atom) | ^https?://feeds\d?\.feedburner\.com/\w""",
    re.I | re.X,
)
_FEED_WORD = re.compile(r"\b(?:rss|atom|json ?feed)\b", re.I)
_FEED_LABEL = re.compile(r"(?:rss|atom)(?: [\d.]+)?(?:[ -]feed)?", re.I)
_COMMENTS = re.compile(r"/comments/(?:feed|default)|feed=comments-")
_SERVICES = re.compile(r"=https?(?::|%3A)|/https?(?::|%3A)", re.I)  # "add to", "validate"
_USUAL_BESIDE = ("feed", "index.xml", "feed.xml")
_USUAL_AT_ROOT = ("/feed", "/rss", "/feed.xml", "/atom.xml", "/rss.xml", "/index.xml")


def discover(body: bytes, url: str, content_type: str | None) -> list[FeedRef]:
    """The feeds that the page declares or, failing that, seems to link to. Comments come last."""
    text = decode(body, charset_of(content_type))
    page = etree.fromstring(text.encode(), etree.HTMLParser(encoding="utf-8"))
    if page is None:
        return []
    bases = (clean_link(each.get("href"), url) for each in page.iter("base"))
    base = next(filter(None, bases), url)

    def feeds(elements: Iterable[etree._Element]) -> Iterable[tuple[etree._Element, FeedRef]]:
        for element in elements:
            href = without_feed_scheme(element.get("href", "").strip())
            link = clean_link(href, base)
            if link and link.startswith("http") and not href.startswith("#"):
                title = one_line(element.get("title") or element.text or "")
                yield element, FeedRef(link.partition("#")[0], title or None)

    found = [ref for element, ref in feeds(page.iter("link")) if _declares_feed(element, ref)] or [
        ref for element, ref in feeds(page.iter("a")) if _looks_like_feed(element, ref)
    ]
    unique: dict[str, FeedRef] = {}
    for ref in sorted(found, key=lambda ref: bool(_COMMENTS.search(ref.url))):
        unique.setdefault(ref.url, ref)
    return list(unique.values())[:MAX_CHOICES]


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


def _declares_feed(link: etree._Element, ref: FeedRef) -> bool:
    relations, kind = link.get("rel", "").lower().split(), link.get("type", "").strip()
    if "feed" in relations:
        return "html" not in kind
    if not {"alternate", "home"} & set(relations):
        return False
    # WordPress also declares its REST API as application/json.
    hinted = _FEED_ADDRESS.search(ref.url) or _FEED_WORD.search(ref.title or "")
    return bool(_FEED_TYPE.match(kind) or (hinted and (not kind or _VAGUE_TYPE.match(kind))))


def _looks_like_feed(anchor: etree._Element, ref: FeedRef) -> bool:
    return not _SERVICES.search(ref.url) and bool(
        _FEED_TYPE.match(anchor.get("type", ""))
        or _FEED_ADDRESS.search(ref.url)
        or _FEED_LABEL.fullmatch(ref.title or "")
    )
