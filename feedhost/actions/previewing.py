"""A feed's newest items as its room would be told them, with settings that are not saved yet."""

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.actions import subscription_settings
from feedhost.actions.search import Hit, newest
from feedhost.chat.network import Span
from feedhost.config import Config
from feedhost.config.template import parse_template
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import render
from feedhost.model import Entry, Item
from feedhost.query.syntax import parse_filter, parse_stored
from feedhost.store.announcing import rooms
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content.packing import subject_of

LINES = 5
_SAMPLE = Entry(title="An example title", link="https://example.org/post", author="An author")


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
        feed = replace(feed, template=template.strip() or None)
        if feed.template:
            parse_template(feed.template)
    if query is not None and query != feed.filter:
        feed = replace(feed, filter=query.strip() or None)
        if feed.filter:
            parse_filter(feed.filter)
    shape, timezone = feed.template or config.announce.template, rooms.get(conn, feed.room).timezone
    sample = Hit(Item(0, 0, int(now), int(now), None, _SAMPLE), feed)

    def line(hit: Hit) -> tuple[tuple[Span, ...], bool]:
        item, view = hit.item, RoomView(conn, hit.source)
        passes = not feed.filter or subject_of(item.entry, item.date).matches(
            parse_stored(feed.filter), hit.source.name, hit.source.title
        )
        return render(shape, view.item(item), view.source, timezone), passes

    lines = [line(hit) for hit in newest(conn, [feed], LINES) or [sample]]
    return Preview(lines, subscription_settings.try_filter(conn, feed))
