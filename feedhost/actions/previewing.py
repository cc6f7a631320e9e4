"""What a template and a filter that are not saved yet would do to a feed's newest items."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import subscription_settings
from feedhost.actions.newest_lines import newest_lines
from feedhost.actions.search import Hit
from feedhost.chat.network import Span
from feedhost.config import Config
from feedhost.delivery.redaction import RoomView
from feedhost.query.syntax import parse_filter, parse_stored
from feedhost.store.announcing.subscriptions import Subscription

LINES = 5


class Preview(Struct, frozen=True):
    lines: list[tuple[tuple[Span, ...], bool]]  # each with whether it passes the filter
    trial: str  # what the filter does to more items than these


def preview(
    conn: Connection,
    feed: Subscription,
    template: str | None,
    query: str | None,
    config: Config,
    now: float,
) -> Preview:
    """None stands for the stored one. A user decides what this costs, so use `Store.search`."""
    if template is not None and template != feed.template:
        read = subscription_settings.read_setting("template", template.strip() or "default")
        feed = replace(feed, template=read)
    if query is not None and query != feed.filter:
        feed = replace(feed, filter=query.strip() or None)
        if feed.filter:
            parse_filter(feed.filter)

    def passes(hit: Hit) -> bool:
        return not feed.filter or RoomView(conn, hit.source).matches(
            hit.item.entry, hit.item.date, parse_stored(feed.filter)
        )

    lines = [(spans, passes(hit)) for hit, spans in newest_lines(conn, feed, LINES, config, now)]
    return Preview(lines, subscription_settings.try_filter(conn, feed))
