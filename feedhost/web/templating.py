"""Jinja2, the static files, and the small ways in which values are shown."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from html import unescape
from mimetypes import guess_type
from typing import Any
from urllib.parse import quote, urlsplit
from zlib import crc32

from importlib_resources import files
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup, escape
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from feedhost.config.duration import DAY, HOUR, MINUTE, spell
from feedhost.formats.dates import format_date
from feedhost.formats.direction import direction
from feedhost.formats.html import excerpt
from feedhost.formats.links import clean_link
from feedhost.formats.readable import readable
from feedhost.formats.sanitize import safe_html
from feedhost.formats.videos import video_at
from feedhost.model import Enclosure, Entry, Picture, shortened
from feedhost.net.urls import redact, without_password
from feedhost.store.readers.unread_counts import FollowedFeed
from feedhost.web import translating
from feedhost.web.media.links import MediaLinks
from feedhost.web.responses import Response
from feedhost.wording import plural

HUES = 10  # as many as style.css has
TITLE_LENGTH = 80  # of one that is made from the text
TEASER_LENGTH = 200
MOST_PICTURES = 20
_TEASER_SOURCE = 6000  # characters of HTML
_SHOWN = re.compile(r'<img[^>]* src="([^"]+)"')
_SIZE = re.compile(r"-(?:\d+x\d+|scaled)(?=\.\w+$)")  # as WordPress names its copies
_PICTURE_NAMES = (".jpg", ".jpeg", ".png", ".gif", ".webp", ".avif")
_KINDS = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml", "png": "image/png"}
_FOR_EVER = "public, max-age=31536000, immutable"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_files = files("feedhost.web")
STATIC = {
    file.name: Response(file.read_bytes(), _KINDS[file.name.rpartition(".")[2]]).reusable(_FOR_EVER)
    for file in (_files / "static").iterdir()
}


def title_of(entry: Entry) -> str:
    return entry.title or _opening(entry, TITLE_LENGTH) or "Untitled"


def _opening(entry: Entry, length: int) -> str:
    return excerpt((entry.summary or entry.content or "")[:_TEASER_SOURCE], length)


def teaser(entry: Entry, length: int = TEASER_LENGTH) -> str:
    """The first words, less any that a post without a title has for one."""
    title = title_of(entry)
    start = title.removesuffix("…").removesuffix("...")
    if start == title:
        text = _opening(entry, length)
        return "" if text == title else text
    return _opening(entry, len(start) + length).removeprefix(start).lstrip(" ,;:")


def body_of(entry: Entry, item_id: int | None = None, has_player: bool = False) -> Markup:
    """The text, and the pictures that come beside it. The id keeps its footnotes its own."""
    scope = None if item_id is None else str(item_id)
    text = Markup(safe_html(entry.content or entry.summary or "", entry.base, scope))
    figures = Markup().join(map(_figure, _pictures(entry, text, has_player)))
    leads = figures.count("<img") == 1 and "<img" not in text
    return figures + text if leads else text + figures


def with_text(entry: Entry, html: str | None) -> Entry:
    """With a plugin's view of it, if there is one, in place of its own text."""
    return replace(entry, content=html, base=entry.link) if html else entry


def for_page(html: Markup, media: MediaLinks, feed_id: int) -> Markup:
    """Sanitised HTML as our own pages show it."""

    def control(url: str, title: str) -> str:
        macros: Any = _environment.get_template("story.html").module
        return str(macros.play_control(media, url, title))

    return Markup(readable(str(html), partial(media.file, feed_id), control))


def medium(file: Enclosure) -> str:
    """Such as audio, video or image."""
    kind = file.type or guess_type(file.url.partition("?")[0])[0] or ""
    return kind.partition("/")[0]


def _pictures(entry: Entry, text: str, has_player: bool) -> list[Picture]:
    """Those that the text does not show already, in any size."""
    media = {each.url: medium(each) for each in entry.enclosures}
    found = {url: Picture(url) for url, kind in media.items() if kind == "image"}
    found |= {each.url: each for each in entry.pictures}
    if (
        entry.thumbnail
        and (has_player or "video" in media.values())
        and entry.thumbnail not in media
    ):
        found.pop(entry.thumbnail, None)  # it is the player's poster
    elif entry.thumbnail and not found and "<img" not in text:
        return [Picture(entry.thumbnail)]
    shown = {_any_size(unescape(url)) for url in _SHOWN.findall(text)} if found else set()
    return [each for each in found.values() if _any_size(each.url) not in shown][:MOST_PICTURES]


def _any_size(url: str) -> str:
    path = url.partition("?")[0].partition("://")[2]
    return _SIZE.sub("", path) if path.lower().endswith(_PICTURE_NAMES) else url


def _figure(picture: Picture) -> Markup:
    """It is sanitised too, for it may be a tracker."""
    words = picture.description or ""
    image = safe(f'<img alt="{escape(words)}" src="{escape(picture.url)}">', None)
    caption = words and Markup('<figcaption aria-hidden="true">{}</figcaption>').format(words)
    return image and Markup("<figure>{}{}</figure>").format(image, caption)


def tag_linker(pattern: str) -> Callable[[str], str]:
    return lambda tag: str(pattern).replace("{}", quote(tag, safe=""))


def safe(html: str, base: str | None) -> Markup:
    return Markup(safe_html(html, base))


def day(seconds: float) -> str:
    time = _EPOCH + timedelta(seconds=seconds)
    return f"{time.day} {time:%b} {time.year}"


def age(seconds: float, now: float) -> str:
    """As short as a list needs it."""
    if now - seconds < MINUTE:
        return "now"
    if now - seconds < 7 * DAY:
        return spell(now - seconds)
    return day(seconds).removesuffix(day(now)[-5:])


def sentence(message: object) -> str:
    """An error as a sentence. A first word that is an address or a name keeps its case."""
    text = str(message)
    text = text[0].upper() + text[1:] if re.match(r"[a-z]+[ ,]", text) else text
    return text if text.endswith((".", "?")) else f"{text}."


def running_time(seconds: int) -> str:
    hours, rest = divmod(seconds, HOUR)
    return f"{hours} h {rest // MINUTE} min" if hours else f"{max(rest // MINUTE, 1)} min"


def host(url: str | None) -> str:
    try:
        return (urlsplit(url or "").hostname or "").removeprefix("www.")
    except ValueError:
        return ""


@lru_cache(maxsize=4096)
def badge(title: str, icon: str | None = None) -> Markup:
    """The icon at that address, or else a letter on a colour of the feed's own."""
    if icon:
        return Markup('<img class="badge" src="{}" alt="" loading="lazy">').format(icon)
    letter = re.search(r"[^\W_]", re.sub(r"^(?:The|A|An) ", "", title))
    return Markup('<i class="badge h{}" aria-hidden="true" data-letter="{}"></i>').format(
        crc32(title.encode()) % HUES, letter[0].upper() if letter else "·"
    )


def feed_rows(media: MediaLinks, feeds: list[FollowedFeed], current: int | None) -> Markup:
    root, icon = media.root, media.icon
    rows = [_feed_row(root, feed, feed.feed_id == current, icon(feed.feed_id)) for feed in feeds]
    return Markup("".join(rows))


@lru_cache(maxsize=4096)
def _feed_row(*values: object) -> str:
    """Remembered, for a sidebar may have thousands and few change from page to page."""
    macros: Any = _environment.get_template("parts.html").module
    return str(macros.feed_row(*values))


def bars(counts: list[int]) -> str:
    """An SVG path, 4 units a day and 20 high."""
    most = max(*counts, 3)
    return "".join(f"M{4 * x + 2} 21v-{2 + 18 * n // most}" for x, n in enumerate(counts) if n)


_environment = Environment(
    loader=FunctionLoader(lambda name: (_files / "templates" / name).read_text("utf-8")),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
translating.install(_environment)
_environment.globals |= {
    "version": xxh3_64_hexdigest(b"".join(each.body for _, each in sorted(STATIC.items())))[:8],
    "feed_rows": feed_rows,
}
_environment.filters |= {
    each.__name__: each
    for each in (
        *(title_of, teaser, body_of, day, age, sentence, running_time, host, badge, bars),
        *(for_page, with_text, video_at),
        *(medium, direction, shortened, tag_linker, plural, spell, redact, without_password),
    )
}
_environment.filters |= {
    "sanitised": safe,
    "iso": lambda seconds: format_date(int(seconds)),
    "link": lambda url: clean_link(url, None),
}


def render(template: str, **values: object) -> bytes:
    return _environment.get_template(template).render(values).encode()
