"""What a hub's push changes. It only ever adds entries, and leaves all else to a poll.

A pushed entry may be sparser than the polled one, or rewritten by the hub, so it cannot show an
edit. And a push is only a part of the feed, so it cannot show that anything has gone.
"""

from msgspec import Struct
from msgspec.structs import astuple, replace
from sqlalchemy import Connection

from feedhost.polling.changes import Arrival, Changes, work_out
from feedhost.polling.parsed_feed import NewEntry, ParsedFeed
from feedhost.polling.websub import subscriptions
from feedhost.store.announcing import rooms
from feedhost.store.announcing.subscriptions import of_feeds
from feedhost.store.content import feeds, hubs, seen_entries
from feedhost.store.content.entry_hashes import EntryHashes, SeenEntry
from feedhost.store.content.feeds import Feed

MOST_WEIGHT = 500  # in small items. A larger push is left to a poll, which can store it in parts.
MOST_ENTRIES = 2000  # likewise, with those that are known


class Pushed(Struct, frozen=True):
    token: str
    feed_id: int
    parsed: ParsedFeed

    @property
    def weight(self) -> float:
        return sum(Arrival(each).weight for each in self._fresh)

    @property
    def is_too_large(self) -> bool:
        return self.weight > MOST_WEIGHT or len(self.parsed.entries) > MOST_ENTRIES

    def work_out(self, conn: Connection) -> tuple[Feed, Changes] | None:
        found = self._compare(conn)
        return found and found[:2]

    def accept(self, conn: Connection, now: float) -> tuple[Feed, Changes] | None:
        subscription = hubs.get(conn, self.token)
        if not subscription or subscription.leaving or not (found := self._compare(conn)):
            return None
        feed, changes, unclear = found
        hubs.change(conn, self.token, pushed_at=now)
        if any(each.is_news for each in changes.arrivals):
            before, feed = feed, replace(feed, pushed_until=subscription.expires_at)
            feeds.save(conn, [(before, feed)])
        if unclear:
            subscriptions.poll_soon(conn, subscription, now)
        return feed, changes

    @property
    def _fresh(self) -> list[NewEntry]:
        return [each for each in self.parsed.entries if isinstance(each, NewEntry)]

    def _compare(self, conn: Connection) -> tuple[Feed, Changes, bool] | None:
        feed = feeds.get(conn, [self.feed_id]).get(self.feed_id)
        if not (feed and feed.primed):  # nobody follows it, or its first poll is still to come
            return None
        seen = seen_entries.related(conn, feed.id, [each.hashes for each in self._fresh])
        changes, unclear = additions(feed, self.parsed, seen)
        with_text = [each for each in changes.arrivals if each.fresh.hashes.text]
        lacks_text = len(with_text) < len(changes.arrivals) and any(old.hashes.text for old in seen)
        if lacks_text and _is_filtered(conn, feed):  # an item is matched only once
            return feed, replace(changes, arrivals=with_text), True
        return feed, changes, unclear


def _is_filtered(conn: Connection, feed: Feed) -> bool:
    followers = of_feeds(conn, [feed.id])
    watches = rooms.watches_in(conn, {each.room for each in followers})
    return bool(watches) or any(each.filter for each in followers)


def additions(feed: Feed, parsed: ParsedFeed, seen: list[SeenEntry]) -> tuple[Changes, bool]:
    """What is plainly new, and whether the push holds anything else that a poll should settle."""
    listed = {old.listed for old in seen}
    entries = [each for each in parsed.entries if isinstance(each, NewEntry) or each in listed]
    # A hub gives the feed a title of its own, such as "YouTube video feed".
    part = replace(parsed, entries=entries, title=None, site=None)
    before = {old.item_id: old.hashes for old in seen}
    known_signs = {sign for old in seen for sign in _signs(old.hashes)}
    new, unclear = [], parsed.cut_short
    for arrival in work_out(feed, part, seen).arrivals:
        hashes = arrival.fresh.hashes
        if arrival.item_id:
            pairs = zip(astuple(hashes), astuple(before[arrival.item_id]), strict=True)
            unclear |= any(now not in (None, then) for now, then in pairs)
        elif known_signs.isdisjoint(_signs(hashes)):
            new.append(arrival)
        else:  # it takes the whole document to tell a namesake from the same item
            unclear = True
    return Changes(part, feed.oldest, new, []), unclear


def _signs(hashes: EntryHashes) -> list[tuple[int | None, ...]]:
    signs = [(hashes.guid,), (hashes.link,), (hashes.title, hashes.date)]
    return [sign for sign in signs if None not in sign]
