"""A publisher's HTML, made safe to show in our pages."""

import re
import threading
from collections import defaultdict
from html import escape

import nh3

from feedhost.formats.drawings import with_signs
from feedhost.formats.footnotes import Footnotes
from feedhost.formats.html import (
    REST_OF_TAG,
    VOID_TAGS,
    attributes,
    decode_references,
    html_to_text,
    join_surrogates,
    text_to_html,
)
from feedhost.formats.links import SAFE_SCHEMES, clean_link
from feedhost.formats.text import without_controls

# nh3's time grows with these. HTML past one is shown as plain text.
MAX_DEPTH_TIMES_TAGS = 2_000_000
MAX_ESCAPES_TIMES_BYTES = 20_000_000_000
MAX_TAG_LENGTH = 10_000  # less its quoted values; attributes are compared pair by pair

_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "article", "aside"} | {
    *("audio", "video", "source", "picture", "tfoot"),
    *("math", "semantics", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mstyle", "mfrac", "msqrt"),
    *("mroot", "msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_DROPPED_WITH_CONTENT = {"script", "style", "noscript", "iframe", "title", "select", "annotation"}
_CELL = {"colspan", "rowspan"}
_IMAGE = {"id", "src", "srcset", "alt", "title", "width", "height"}
# Where the scripts that load pictures late keep the real value of an attribute.
_LAZY = re.compile(r"(?:data-(?:[\w-]+-)?|lazy-?|data-lazy|data-actual)(srcset|src|poster)")
_LAZY_SOURCES = ("data-original", "data-lazy", "data-lazyload", "data-echo")
_ATTRIBUTES = {
    "*": {"id", "title", "lang", "dir"},
    "a": {"href"},
    "img": _IMAGE,
    "source": {"src", "srcset", "type", "media"},
    "audio": {"src"},
    "video": {"src", "poster", "width", "height"},
    "ol": {"start", "reversed"},
    "td": _CELL,
    "th": _CELL | {"scope"},
    "time": {"datetime"},
    "details": {"open"},
    "math": {"display"},
}
_PLAYER = {"controls": "", "preload": "none"}
_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp|avif);base64,[\w+/=\s]*")
_CANDIDATE = re.compile(r"([^\s,]\S*?)(?:,*\s*\Z|,+\s|\s+([\d.]+[wx])?[^,]*)")
_TRACKERS = re.compile(
    r"""https?://(?:
        (?:feeds\d?\.feedburner|feedproxy\.google)\.com/~(?:r|ff?)/
      | (?:stats|pixel)\.(?:wp|wordpress)\.com/
      | feeds\.wordpress\.com/1\.0/ | medium\.com/_/stat | (?:www\.)?facebook\.com/tr\b
      | blogger\.googleusercontent\.com/tracker/ | [\w.-]*\bfeedblitz\.com/~/i/
      | (?:[\w.-]+\.)?(?:doubleclick\.net|google-analytics\.com|feedsportal\.com|pheedo\.com
          |scorecardresearch\.com|quantserve\.com|met\.vgwort\.de)/
    )""",
    re.X,
)
_PIXEL_SIZE = re.compile(r"[01](?:px)?")
_HIDING_STYLE = re.compile(
    r"display: ?none|visibility: ?hidden"
    r"|(?<![\w-])(?:max-)?(?:width|height): ?[01](?:px)? ?(?:;|!|$)"
)
_EMBED = re.compile(
    rf"<(img|iframe|source|video|audio)(?=[\s/>])({REST_OF_TAG})(?:[^<]*</iframe>)?", re.I
)
_NESTING_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)")
_TAG = re.compile(rf"</?[a-zA-Z]{REST_OF_TAG}")
_QUOTED_VALUE = re.compile(r"""=\s*+(?:"[^"]*+"|'[^']*+'|data:[^\s>]*+)""")
_SELF_ENDING = VOID_TAGS | {"p", "li", "td", "tr", "th", "option"}


def safe_html(html: str, base: str | None, scope: str | None = None) -> str:
    """Only harmless markup, with absolute links, and nothing that reports who reads it.

    `scope` goes into the ids of footnotes, and must differ between the items of one page.
    """
    html = join_surrogates(without_controls(html))
    if _too_deep(html) or _too_wide(html):
        return text_to_html(html_to_text(html))
    notes = Footnotes(html, base, scope)
    _current.base, _current.notes = base, notes
    html = with_signs(_EMBED.sub(lambda tag: _embed(tag, base), notes.marked(html)))
    # nh3 comes last, so nothing that the rewriting gets wrong can be unsafe.
    return _current.clean(html).strip()


class _Cleaner(threading.local):
    """A thread's nh3 cleaner, which is slow to make, and the item that it is cleaning."""

    base: str | None
    notes: Footnotes

    def __init__(self) -> None:
        self.clean = nh3.Cleaner(
            tags=_TAGS,
            clean_content_tags=_DROPPED_WITH_CONTENT,
            attributes=_ATTRIBUTES,
            attribute_filter=_attribute,
            url_schemes={*SAFE_SCHEMES, "data"},
            link_rel="noopener noreferrer",
            set_tag_attribute_values={
                "img": {"loading": "lazy"},
                "audio": _PLAYER,
                "video": _PLAYER,
            },
        ).clean


def _attribute(tag: str, name: str, value: str) -> str | None:
    if name == "href":
        return _current.notes.link(value) or clean_link(value, _current.base)
    if name == "id":
        return _current.notes.id(value)
    if name == "srcset":
        found = ((_source(url, _current.base), size) for url, size in _CANDIDATE.findall(value))
        return ", ".join(f"{url} {size}".strip() for url, size in found if url) or None
    if name == "src" and tag == "img" and _INLINE_IMAGE.fullmatch(value):
        return value
    return _source(value, _current.base) if name in ("src", "poster") else value


_current = _Cleaner()


def _source(link: str, base: str | None) -> str | None:
    """The address of something that the browser loads unasked."""
    url = clean_link(link, base)
    return url if url and url.startswith("http") and not _TRACKERS.match(url) else None


def _embed(tag: re.Match[str], base: str | None) -> str:
    """Drop a tracking pixel, give a lazy image its real source, and turn a frame into a link."""
    values = {name.lower(): decode_references(value) for name, value in attributes(tag[2]).items()}
    lazy = _lazy_values(values)
    kind = tag[1].lower()
    if kind not in ("img", "iframe"):
        return f"<{kind}{_written(values | lazy)}>" if lazy else tag[0]
    tiny = [
        side for side in ("width", "height") if _PIXEL_SIZE.fullmatch(values.get(side, "").strip())
    ]
    if not lazy and (tiny or _HIDING_STYLE.search(values.get("style", ""))):
        return ""
    if lazy:  # what it had stood in for the picture
        for name in ("src", *tiny):
            values.pop(name, None)
        if values.get("srcset", "").startswith("data:"):
            del values["srcset"]
        first = _CANDIDATE.search(lazy.get("srcset", ""))
        values |= {"src": first[1] if first else ""} | lazy
    link = values.setdefault("src", "")
    source = _source(link, base)
    if kind == "iframe":
        text = escape(values.get("title") or source or "")
        return f'<a href="{escape(source)}">{text}</a>' if source else ""
    if not (source or _INLINE_IMAGE.fullmatch(link) or "srcset" in values):
        return ""
    values.setdefault("alt", "")  # so that screen readers skip it
    return f"<img{_written({name: values[name] for name in values if name in _IMAGE})}>"


def _lazy_values(values: dict[str, str]) -> dict[str, str]:
    lazy: dict[str, str] = {}
    for name, value in values.items():
        if not name.startswith(("data-", "lazy")):
            continue
        found = _LAZY.fullmatch(name)
        if (found or name in _LAZY_SOURCES) and value.strip() and not value.startswith("data:"):
            meant = found[1] if found else "src"
            if meant not in lazy or name == f"data-{meant}":
                lazy[meant] = value
    return lazy


def _written(values: dict[str, str]) -> str:
    return "".join(f' {name}="{escape(value)}"' for name, value in values.items())


def _too_wide(html: str) -> bool:
    if len(html) <= MAX_TAG_LENGTH:
        return False
    data = html.encode()
    escapes = data.count(b"&") + data.count(b"\xc2")  # as no-break spaces begin
    long_tags = [tag for tag in _TAG.findall(html) if len(tag) > MAX_TAG_LENGTH]
    return escapes * len(data) > MAX_ESCAPES_TIMES_BYTES or any(
        len(_QUOTED_VALUE.sub("", tag)) > MAX_TAG_LENGTH for tag in long_tags
    )


def _too_deep(html: str) -> bool:
    tags = html.count("<")
    if tags * tags <= MAX_DEPTH_TIMES_TAGS:
        return False
    open_count: dict[str, int] = defaultdict(int)
    depth = 0
    for end, name in _NESTING_TAG.findall(html.lower()):
        if name not in _SELF_ENDING and (not end or open_count[name]):
            step = -1 if end else 1
            open_count[name] += step
            depth += step
            if depth * tags > MAX_DEPTH_TIMES_TAGS:
                return True
    return False
