"""Jinja2, the static files, and the small ways in which values are shown."""

import re
from collections.abc import Callable, MutableMapping
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote, urlsplit

from importlib_resources import files
from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from xxhash import xxh3_64_hexdigest

from feedhost.config.duration import spell
from feedhost.formats.dates import format_date
from feedhost.formats.direction import direction
from feedhost.formats.item_body import body_html, medium, with_text
from feedhost.formats.links import clean_link
from feedhost.formats.readable import readable
from feedhost.formats.sanitize import safe_html
from feedhost.formats.videos import video_at
from feedhost.language import current as current_language
from feedhost.model import Entry, shortened
from feedhost.net.urls import redact, without_password
from feedhost.web import translating
from feedhost.web.item_text import teaser, title_of
from feedhost.web.media.links import MediaLinks
from feedhost.web.quantities import age, ago, ahead, day, file_size, lasting, running_time
from feedhost.web.responses import Response
from feedhost.web.rows import badge, feed_rows, icon, item_rows, item_state
from feedhost.web.script_words import script_words
from feedhost.wording import full_stop

_KINDS = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml", "png": "image/png"}
_FOR_EVER = "public, max-age=31536000, immutable"
_FIRST_WORD = re.compile(r"[^\W\dA-Z_]+(?:['’][^\W\d_]+)?[ ,]")
_ENDS = (".", "?", "。", "？")

_files = files("feedhost.web")
STATIC = {
    file.name: Response(file.read_bytes(), _KINDS[file.name.rpartition(".")[2]]).reusable(_FOR_EVER)
    for file in (_files / "static").iterdir()
}


def body_of(entry: Entry, item_id: int | None = None, has_player: bool = False) -> Markup:
    return Markup(body_html(entry, item_id, has_player))


def for_page(html: Markup, media: MediaLinks, feed_id: int) -> Markup:
    """Sanitised HTML as our own pages show it."""

    def control(url: str, title: str) -> str:
        macros: Any = _environment.get_template("story.html").module
        return str(macros.play_control(media, url, title))

    return Markup(readable(str(html), partial(media.file, feed_id), control))


def tag_linker(pattern: str) -> Callable[[str], str]:
    return lambda tag: str(pattern).replace("{}", quote(tag, safe=""))


def safe(html: str, base: str | None) -> Markup:
    return Markup(safe_html(html, base))


def sentence(message: object) -> str:
    """An error as a sentence. A first word that is an address or a name keeps its case."""
    text = str(translating.shown(message))
    text = first_upper(text) if _FIRST_WORD.match(text) else text
    return text if text.endswith(_ENDS) else full_stop(text)


def first_upper(text: str) -> str:
    return text[:1].upper() + text[1:]


def host(url: str | None) -> str:
    try:
        return (urlsplit(url or "").hostname or "").removeprefix("www.")
    except ValueError:
        return ""


def bars(counts: list[int]) -> str:
    """An SVG path, 4 units a day and 20 high."""
    most = max(*counts, 3)
    return "".join(f"M{4 * x + 2} 21v-{2 + 18 * n // most}" for x, n in enumerate(counts) if n)


def fixed(template: str, root: str = "") -> Markup:
    """A part that is the same on every page. It is given nothing that could differ."""
    return _fixed(current_language(), template, root)


@lru_cache(maxsize=64)
def _fixed(language: str, template: str, root: str) -> Markup:
    return Markup(_environment.get_template(template).render(root=root))


class _Environment(Environment):
    def make_globals(self, d: MutableMapping[str, Any] | None) -> MutableMapping[str, Any]:
        """Jinja's own is a ChainMap, which is slow to copy for each template that a page uses."""
        return {**self.globals, **(d or {})}


_environment: Environment = _Environment(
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
    **{each.__name__: each for each in (feed_rows, item_rows, item_state)},
    "icon_named": icon,
    "script_words": lambda: script_words(current_language()),
    "fixed": fixed,
}
_environment.filters |= {
    each.__name__: each
    for each in (
        *(title_of, teaser, body_of, sentence, first_upper, host, badge, bars),
        *(day, age, ago, ahead, lasting, running_time, file_size),
        *(for_page, with_text, video_at),
        *(medium, direction, shortened, tag_linker, spell, redact, without_password),
    )
}
_environment.filters |= {
    "sanitised": safe,
    "iso": lambda seconds: format_date(int(seconds)),
    "link": lambda url: clean_link(url, None),
}


def render(template: str, **values: object) -> bytes:
    """Piece by piece, since one letter of another script would make all of a text wide."""
    return b"".join(map(str.encode, _environment.get_template(template).generate(values)))
