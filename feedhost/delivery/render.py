"""An item as a line of chat. Pure."""

from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from msgspec import Struct

from feedhost.chat.network import Span
from feedhost.config.template import LINKS, Part, parse_stored_template
from feedhost.formats.dates import format_date
from feedhost.formats.html import excerpt
from feedhost.language import _
from feedhost.model import Item, shortened
from feedhost.net.urls import redact
from feedhost.store.announcing.subscriptions import Subscription

SUMMARY_LENGTH = 200
FEED_TITLE_LENGTH = 60


class Style(Struct, frozen=True):
    template: str
    burst: int
    prefix: str  # of commands
    web_url: str | None


def feed_title(source: Subscription) -> str:
    """Short enough to leave room for the item."""
    return shortened(source.title or source.name, FEED_TITLE_LENGTH)


def _date(item: Item, timezone: str) -> str:
    if item.day:
        return format_date(item.day)[:10]
    zone = UTC if timezone == "UTC" else ZoneInfo(timezone)
    return f"{datetime.fromtimestamp(max(item.date, 0), zone):%Y-%m-%d %H:%M}"


def render(template: str, item: Item, source: Subscription, timezone: str) -> tuple[Span, ...]:
    entry = item.entry
    enclosure = entry.enclosures[0].url if entry.enclosures else None
    values: dict[str, Callable[[], str | None]] = {
        "title": lambda: entry.title or _("(untitled)"),
        "link": lambda: entry.link or enclosure,
        "author": lambda: entry.author,
        "date": lambda: _date(item, timezone),
        "tags": lambda: ", ".join(entry.tags),
        "id": lambda: entry.id,
        "enclosure": lambda: enclosure,
        "comments": lambda: entry.comments,
        "feed_title": lambda: feed_title(source),
        "feed_name": lambda: source.name,
        "feed_link": lambda: source.site or redact(source.url),
    }

    def filled(part: Part) -> str | None:
        if not part.variable:
            return part.text
        if part.variable == "summary":
            return excerpt(entry.summary or entry.content or "", part.length or SUMMARY_LENGTH)
        text = values[part.variable]()
        if not (text and part.length):
            return text
        # The start of a hash or of a date is whole in its own way.
        return (
            text[: part.length] if part.variable in ("id", "date") else shortened(text, part.length)
        )

    spans = [
        Span(text, part.bold, part.italic, part.underline, part.color, part.variable in LINKS)
        for part in parse_stored_template(template)
        if (text := filled(part))
    ]
    while spans and spans[-1].text.isspace():
        spans.pop()
    return tuple(spans) or (Span(entry.title or _("(untitled)")),)
