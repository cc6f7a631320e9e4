"""The rows that a page has by the hundred: the sidebar's feeds, and a list's items.

They are written here and not in templates, which take six times as long over them.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from zlib import crc32

from markupsafe import Markup, escape

from feedhost.formats.dates import format_date
from feedhost.formats.direction import direction
from feedhost.formats.html import html_to_text
from feedhost.language import _, current, pgettext
from feedhost.model import Entry, shortened
from feedhost.query.syntax import parse_search
from feedhost.store.readers.unread_counts import FollowedFeed
from feedhost.web.cards import Card
from feedhost.web.item_text import teaser, title_of
from feedhost.web.media.links import MediaLinks
from feedhost.web.quantities import age
from feedhost.web.snippets import MOST_SEARCHED, Highlighter
from feedhost.web.translating import language_tag

HUES = 10  # as many as style.css has
FEEDS_TOGETHER = 50
_ICON = '<svg class="icon" aria-hidden="true"><use href="#i-{}"/></svg>'


@cache
def icon(name: str) -> Markup:
    return Markup(_ICON.format(name))


@lru_cache(maxsize=4096)
def badge(title: str, icon: str | None = None) -> Markup:
    """The icon at that address, or else a letter on a colour of the feed's own."""
    if icon:
        return Markup(f'<img class="badge" src="{escape(icon)}" alt="" loading="lazy">')
    found = re.search(r"[^\W_]", re.sub(r"^(?:The|A|An) ", "", title))
    hue, letter = crc32(title.encode()) % HUES, found[0].upper() if found else "·"
    return Markup(f'<i class="badge h{hue}" aria-hidden="true" data-letter="{letter}"></i>')


def feed_rows(media: MediaLinks, feeds: Sequence[FollowedFeed], shown: int | None) -> list[Markup]:
    """In parts, since a text of them all would be slow to copy."""
    ids = [feed.feed_id for feed in feeds]
    icons, language, parts = media.icons_of(ids), current(), []
    for start in range(0, len(ids), FEEDS_TOGETHER):
        some = slice(start, start + FEEDS_TOGETHER)
        marked = shown if shown and shown in ids[some] else None
        parts.append(
            _feed_rows(language, media.root, tuple(feeds[some]), tuple(icons[some]), marked)
        )
    return parts


@lru_cache(maxsize=200)
def _feed_rows(
    language: str,
    root: str,
    feeds: tuple[FollowedFeed, ...],
    icons: tuple[str | None, ...],
    shown: int | None,
) -> Markup:
    """Remembered by all that they show, for few change from page to page."""
    root, marked = escape(root), {shown: ' aria-current="page"'}
    word = escape(_("failing"))
    failing = f'<span class="failing">{icon("warn")}<span class="unseen">{word}</span></span>'
    rows = (
        f'<li><a href="{root}/feed/{feed.feed_id}"{marked.get(feed.feed_id, "")}>'
        f'{badge(feed.title, address)}<span class="name" dir="auto">{escape(shortened(feed.title))}'
        f"</span>{failing if feed.failing else ''}"
        f'<span class="count" data-count="{feed.feed_id}">{feed.unread or ""}</span></a></li>\n'
        for feed, address in zip(feeds, icons, strict=True)
    )
    return Markup("".join(rows))


def item_state(card: Card) -> Markup:
    """The attributes by which the scripts know an item."""
    item = card.item
    link = f' data-link="{escape(item.entry.link)}"' if item.entry.link else ""
    return Markup(
        f'id="item-{item.id}" data-id="{item.id}" data-feed="{item.feed_id}" data-at="{card.at}"'
        f"{link}{' data-unread' * card.unread}{' data-flagged' * card.flagged}"
    )


def item_rows(
    cards: Sequence[Card],
    media: MediaLinks,
    link: str,
    opened: Card | None,
    left_off: int | None,
    now: float,
    query: str,
) -> Markup:
    """An item's id completes `link`. A line goes above the item `left_off`."""
    highlighter = Highlighter(parse_search(query)) if query and cards else None
    link, flag, rows = escape(link), icon("flag"), []
    marked = {opened and opened.item.id: ' aria-current="true" autofocus'}
    updated = f'<span class="updated">{escape(_("updated"))}</span>'
    unread = (
        f'<span class="unseen if-unread" lang="{escape(language_tag(current()))}">'
        f"{escape(pgettext('one item', 'Unread:'))} </span>"
    )
    kind = "teaser snippet" if highlighter else "teaser"
    icons = media.icons_of([card.item.feed_id for card in cards])
    for card, address in zip(cards, icons, strict=True):
        item = card.item
        title, words = _found(highlighter, item.entry) if highlighter else _listed(item.entry)
        if item.id == left_off:
            rows.append(f'<li class="left-off">{escape(_("You left off here"))}</li>')
        when = f'<time datetime="{format_date(item.date)}">{escape(age(item.date, now))}</time>'
        rows.append(
            f'<li class="item" {item_state(card)}>'
            f'<a href="{link}{item.id}"{marked.get(item.id, "")}>\n'
            f'<span class="meta">{badge(card.source, address)}'
            f'<span class="name">{escape(card.source)}</span>{updated if item.edited else ""}{flag}'
            f'{when}</span>\n<strong lang="" dir="{direction(title)}">'
            f"{unread}{title}</strong>\n"
            f'<span class="{kind}" lang="" dir="{direction(words)}">{words}</span></a></li>\n'
        )
    return Markup("".join(rows))


def _listed(entry: Entry) -> tuple[Markup, Markup]:
    return escape(title_of(entry)), escape(teaser(entry))


def _found(highlighter: Highlighter, entry: Entry) -> tuple[Markup, Markup]:
    """A title that shows why the item was found is followed by its first words, as in any list."""
    title, has_all = highlighter.title(title_of(entry))
    words = highlighter.line(teaser(entry)) if has_all else _snippet(highlighter, entry)
    return title, words or escape(teaser(entry))


def _snippet(highlighter: Highlighter, entry: Entry) -> Markup:
    text = html_to_text((entry.content or entry.summary or "")[:MOST_SEARCHED])
    others = [entry.author or "", *entry.tags, *(value for _name, value in entry.fields)]
    return highlighter.snippet(text, " · ".join(filter(None, others)))
