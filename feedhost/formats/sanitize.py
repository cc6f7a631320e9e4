"""A publisher's HTML, made safe to show in our pages."""

import re
from collections import Counter
from html import escape, unescape

import nh3

from feedhost.formats.html import VOID_TAGS, html_to_text, text_to_html
from feedhost.formats.links import SAFE_SCHEMES, clean_link
from feedhost.formats.text import without_controls

MAX_OPEN_TAGS = 1000  # the HTML parser's time grows with the square of the depth

_TAGS = nh3.ALLOWED_TAGS - {"area", "map", "nav", "header", "footer", "article", "aside"} | {
    *("audio", "video", "source", "picture", "tfoot", "iframe"),
}
_CELL = {"colspan", "rowspan"}
_IMAGE = {"src", "srcset", "alt", "width", "height"}
_LAZY = {"data-src", "data-lazy-src", "data-original"}
_ATTRIBUTES = {
    "*": {"title", "lang", "dir"},
    "a": {"href"},
    "img": _IMAGE | _LAZY,
    "source": {"src", "srcset", "type", "media"},
    "audio": {"src"},
    "video": {"src", "poster", "width", "height"},
    "iframe": {"src", "width", "height"},
    "ol": {"start", "reversed"},
    "td": _CELL,
    "th": _CELL | {"scope"},
    "time": {"datetime"},
    "details": {"open"},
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
_PIXEL_SIZE = re.compile(r"\s*[01](?:px)?\s*")
# These read nh3's output, where values are double-quoted. Other tags with attributes are matched
# too, so that a "<" inside a value is never taken for a tag.
_VALUES = r'(?: [\w-]+="[^"]*")'
_EMBED = re.compile(rf"<(img|iframe)({_VALUES}*)>(?:[^<]*</iframe>)?|<\w+{_VALUES}+>")
_CLEAN_ATTRIBUTE = re.compile(r' ([\w-]+)="([^"]*)"')
_NESTING_TAG = re.compile(r"<(/?)([a-zA-Z][^\s/<>]*)")
_SELF_ENDING = VOID_TAGS | {"p", "li", "td", "tr", "th", "option"}


def safe_html(html: str, base: str | None) -> str:
    """Only harmless markup, with absolute links, and nothing that reports who reads it."""

    def attribute(tag: str, name: str, value: str) -> str | None:
        if name == "srcset":
            found = ((_source(url, base), size) for url, size in _CANDIDATE.findall(value))
            return ", ".join(f"{url} {size}".strip() for url, size in found if url) or None
        if name == "href":
            return clean_link(value, base)
        if name == "src" and tag == "img" and _INLINE_IMAGE.fullmatch(value):
            return value
        return _source(value, base) if name in ("src", "poster") or name in _LAZY else value

    if _too_deep(html):
        html = text_to_html(html_to_text(html))
    clean = nh3.clean(
        without_controls(html),
        tags=_TAGS,
        clean_content_tags={"script", "style", "title", "select", "textarea"},
        attributes=_ATTRIBUTES,
        attribute_filter=attribute,
        url_schemes={*SAFE_SCHEMES, "data"},
        link_rel="noopener noreferrer",
        set_tag_attribute_values={"img": {"loading": "lazy"}, "audio": _PLAYER, "video": _PLAYER},
    )
    return _EMBED.sub(_rewrite, clean).strip() if "<i" in clean else clean.strip()


def _source(link: str, base: str | None) -> str | None:
    """The address of something that the browser loads unasked."""
    url = clean_link(link, base)
    return url if url and url.startswith("http") and not _TRACKERS.match(url) else None


def _rewrite(tag: re.Match[str]) -> str:
    """Drop a tracking pixel, load a lazy image's real source, and turn a frame into a link."""
    if not tag[1]:
        return tag[0]
    values = dict(_CLEAN_ATTRIBUTE.findall(tag[2]))
    lazy = [values.pop(name) for name in sorted(_LAZY) if name in values]
    if lazy:
        values["src"] = lazy[0]
    elif any(_PIXEL_SIZE.fullmatch(values.get(side, "")) for side in ("width", "height")):
        return ""
    source = values.get("src")
    if tag[1] == "iframe":
        text = escape(unescape(values.get("title") or source or ""))
        return f'<a href="{source}" rel="noopener noreferrer">{text}</a>' if source else ""
    if not (source or "srcset" in values):
        return ""
    return "<img" + "".join(f' {name}="{value}"' for name, value in values.items()) + ">"


def _too_deep(html: str) -> bool:
    if html.count("<") <= MAX_OPEN_TAGS:
        return False
    open_count: Counter[str] = Counter()
    depth = 0
    for end, name in _NESTING_TAG.findall(html.lower()):
        if name not in _SELF_ENDING and (not end or open_count[name]):
            step = -1 if end else 1
            open_count[name] += step
            depth += step
            if depth > MAX_OPEN_TAGS:
                return True
    return False
