"""A feed's newest items as its room would be told them."""

from sqlalchemy import Connection

from feedhost.actions.search import Hit, newest
from feedhost.chat.network import Span
from feedhost.config import Config
from feedhost.delivery.redaction import RoomView
from feedhost.delivery.render import render
from feedhost.language import _
from feedhost.model import Entry, Item
from feedhost.store.announcing import rooms
from feedhost.store.announcing.subscriptions import Subscription


def newest_lines(
    conn: Connection, feed: Subscription, count: int, config: Config, now: float
) -> list[tuple[Hit, tuple[Span, ...]]]:
    """A made-up item stands in if it has none."""
    template, zone = feed.template or config.announce.template, rooms.get(conn, feed.room).timezone
    entry = Entry(
        title=_("An example title"), link="https://example.org/post", author=_("An author")
    )
    sample = Hit(Item(0, 0, int(now), int(now), None, entry), feed)
    lines = []
    for hit in newest(conn, [feed], count) or [sample]:
        view = RoomView(conn, hit.source)
        lines.append((hit, render(template, view.item(hit.item), view.source, zone)))
    return lines
