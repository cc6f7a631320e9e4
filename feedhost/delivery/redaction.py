"""Keeps the secrets of a feed's address out of what a room is told."""

from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.model import Entry, Item
from feedhost.net.redaction import Redaction
from feedhost.query.tree import Query
from feedhost.room import CONSOLE_ROOM
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds
from feedhost.store.content.packing import subject_of


def redaction_for(conn: Connection, source: Subscription) -> Redaction:
    # What comes through a mix is shown as its page shows it, whatever the room asks for.
    if not source.via and (source.room == CONSOLE_ROOM or source.private is False):
        return Redaction(())
    feed = feeds.get(conn, [source.feed_id])[source.feed_id]
    feed = replace(feed, private=feed.private or source.feed_private)
    return feeds.redactions(conn, [feed])[feed.id]


class RoomView:
    """One subscription's feed and items, as its room may see them."""

    def __init__(self, conn: Connection, source: Subscription) -> None:
        self.redaction = redaction_for(conn, source)
        self.source = replace(
            source,
            name=self.redaction.text(source.name) if source.via else source.name,
            title=source.title and self.redaction.text(source.title),
            site=self.redaction.link(source.site),
            url=source.shown_url if source.feed_private else source.url,
        )

    def item(self, item: Item) -> Item:
        return replace(item, entry=self.redaction.entry(item.entry))

    def matches(self, entry: Entry, date: int, query: Query, now: float | None = None) -> bool:
        subject = subject_of(entry, date).without(self.redaction)
        return subject.matches(query, self.source.name, self.source.title, now)
