"""Read a feed in any format, or say what the document is instead."""

import json
import re

from feedhost.formats import xmltree
from feedhost.formats.entry import NotAFeed
from feedhost.formats.jsonfeed import is_json_feed, read_json
from feedhost.formats.links import public_base
from feedhost.formats.text import charset_of, decode
from feedhost.formats.xmlfeed import is_feed, read_tree
from feedhost.model import Document

__all__ = ["NotAFeed", "parse_feed"]

MAX_PREAMBLE = 65536  # characters of comments and server warnings before a feed's root

_JSON = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:\{|\[[\s\0]*[{\[\]\"])")
_ROOT = r"(?:\w+:)?(?:rss|feed|rdf|channel)"
# A feed's root, or a sign that one found later would only be quoted in a page.
_LANDMARK = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?:(?P<root>{_ROOT})"
    r"|head|title|script|textarea|pre|code|svg|opml)[\s>]",
    re.I | re.S,
)
_ITEM = re.compile(r"<(?:item|entry)[\s>]")
_OTHER_DOCUMENTS = (
    (rb"<opml", "formats.opml"),
    (rb"<(?:urlset|sitemapindex)", "formats.sitemap"),
    (rb"<(?:!doctype html|html|head|body|title|meta|script|div|h1|p)\b", "formats.web_page"),
    (rb"\A\x1f\x8b", "formats.gzip"),
    (rb"\A(?:%PDF|\x89PNG|GIF8|\xff\xd8|ID3|PK\x03)|\0\0\0", "formats.binary"),
    (rb"\A\W*<", "formats.other_xml"),
)


def parse_feed(body: bytes, url: str | None = None, content_type: str | None = None) -> Document:
    """Read RSS, RDF, Atom or JSON Feed, as fetched from `url`."""
    if not body or body.isspace():
        raise NotAFeed("formats.empty")
    base, charset = public_base(url), charset_of(content_type)
    if _JSON.match(body):
        return read_json(_json_feed(body, charset), base)
    root, cut_short = xmltree.well_formed(body, charset), False
    if root is None or not is_feed(root):
        root, cut_short = _mended(body, charset)
    if root is None or not is_feed(root):
        raise NotAFeed("formats.cut_before_items" if cut_short else _what_it_is(body))
    document = read_tree(root, base, cut_short)
    if cut_short and not document.entries:
        raise NotAFeed("formats.first_item_cut")
    return document


def _mended(body: bytes, charset: str | None) -> tuple[xmltree.Element | None, bool]:
    from feedhost.formats import xmlmend

    text = xmlmend.mended_text(body, charset)
    for landmark in _LANDMARK.finditer(text, 0, MAX_PREAMBLE):
        if landmark["root"]:
            root, cut_short, rest = xmlmend.mended_tree(text[landmark.start() :])
            if root is not None and not _add_stray_items(root, rest):
                cut_short = True
            return root, cut_short
        if not landmark[0].startswith("<!--"):
            break
    return None, False


def _add_stray_items(root: xmltree.Element, rest: str) -> bool:
    """Add the whole items that follow an end tag that came too soon. False if some were lost."""
    start, end = _ITEM.search(rest), max(rest.rfind("</item>"), rest.rfind("</entry>"))
    # A second root starts another copy of the feed.
    if not start or end < start.start() or re.search(rf"(?i)<{_ROOT}[\s>]", rest[: start.start()]):
        return True
    from feedhost.formats.loose import loose_items

    items = loose_items(root, rest[start.start() : rest.index(">", end) + 1])
    root.extend(items or ())
    return items is not None


def _json_feed(body: bytes, charset: str | None) -> dict[str, object]:
    try:
        feed: dict[str, object]
        decoder = json.JSONDecoder(strict=False, parse_int=str, parse_float=str)
        feed, _ = decoder.raw_decode(decode(body, charset or "utf-8").lstrip())
    except RecursionError:
        raise NotAFeed(xmltree.TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise NotAFeed("formats.broken_json", line=error.lineno) from None
    if not is_json_feed(feed):
        raise NotAFeed("formats.other_json")
    return feed


def _what_it_is(body: bytes) -> str:
    start = body[:4096]
    codes = (code for sign, code in _OTHER_DOCUMENTS if re.search(sign, start, re.I))
    return next(codes, "formats.unknown_format")
