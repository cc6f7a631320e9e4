"""Writes polls down: items, their outbox rows and the feed's new state, in one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.config.duration import spell
from feedhost.polling import moved_in, pacing, schedule
from feedhost.polling.changes import Arrival, Changes
from feedhost.polling.schedule import Attempt
from feedhost.polling.websub.discovery import with_hub
from feedhost.store.announcing import fates, id_ranges, stories
from feedhost.store.announcing.fates import EVERY_ROOM, Dropped, Fate, Note
from feedhost.store.announcing.outbox import Kind
from feedhost.store.announcing.queueing import News, queue_news, queue_note
from feedhost.store.announcing.stories import Copy, Story
from feedhost.store.content import feeds, holds, hubs, items, seen_entries, sharing
from feedhost.store.content.entry_hashes import EntryHashes
from feedhost.store.content.feeds import Feed
from feedhost.store.content.holds import Hold
from feedhost.store.content.items import NewItem
from feedhost.store.engine.side_by_side import take_turn
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.plugins import after_store_queue
from feedhost.store.schema.feeds import PUSHED
from feedhost.store.search import redacted

# In small items: a transaction of about a quarter of a second, and the most of one poll in it.
MOST_WEIGHT, PART_WEIGHT = 5000, 1500
_STATE = attrgetter("fetched_at", "primed", "version", "url", "headers")


class Poll(Struct, frozen=True):
    feed: Feed  # as it was when the poll began
    attempt: Attempt | None = None  # None if it was not fetched after all
    changes: Changes | None = None
    after_store: tuple[str, ...] = ()  # the plugins that want its items once they are stored
    partial: bool = False  # more of its items follow

    @property
    def weight(self) -> float:
        return 1 + sum(each.weight for each in self.changes.arrivals) if self.changes else 1


class Recorded(Struct, frozen=True):
    before: Feed
    after: Feed
    new: list[int]  # item ids
    edited: list[int]


def in_parts(poll: Poll) -> Iterator[Poll]:
    """A poll as transactions' worth. Only the last changes the feed's state and tells rooms."""
    if not (changes := poll.changes):
        yield poll
        return
    start, weight, feed = 0, 0.0, poll.feed
    for at, arrival in enumerate(changes.arrivals):
        if weight > PART_WEIGHT:
            some = replace(changes, arrivals=changes.arrivals[start:at], seen_again=[])
            yield replace(poll, feed=feed, changes=some, partial=True)
            start, weight, feed = at, 0, replace(feed, version=feed.version + 1)
        weight += arrival.weight
    yield replace(poll, feed=feed, changes=replace(changes, arrivals=changes.arrivals[start:]))


def record(conn: Connection, polls: Sequence[Poll], now: float, interval: float) -> list[Recorded]:
    """A poll is dropped if another was recorded since it began, for it rests on an old state.

    What is the feeds' own comes first, since other daemons wait only for the rest.
    """
    current = feeds.get(conn, [poll.feed.id for poll in polls])
    batch = _Batch(conn, now, sum(len(poll.changes.arrivals) for poll in polls if poll.changes))
    results, failing = [], []
    for poll in polls:
        before = current.get(poll.feed.id)
        if not (poll.attempt and before and is_unchanged(poll.feed, before)):
            continue
        if before.pushes != poll.feed.pushes and _was_pushed_meanwhile(conn, poll):
            continue
        recorded = batch.take(before, poll)
        if poll.attempt.secret_url and (recorded.new or recorded.edited):
            feeds.remember_address(conn, before.id, (poll.attempt.secret_url, ""))
        after = recorded.after
        if not poll.partial:
            after = _advanced(conn, after, poll.attempt, now, interval)
            if schedule.needs_report(after, now):
                failing.append(after := replace(after, reported=True))
            if (after.hub, after.topic) != (before.hub, before.topic):
                signal(conn, Topic.FEEDS)
        results.append(replace(recorded, after=after))
    feeds.save(conn, [(each.before, each.after) for each in results])
    batch.write()
    note_holds(conn, [(p.feed, p.attempt) for p in polls if p.attempt and not p.partial], now)
    for feed in failing:
        queue_note(conn, feed.id, _failure_report(feed, now), now)
    internal = [each.before for each in results if each.after.internal and not each.before.internal]
    sharing.split_off_untrusted(conn, internal, now)
    unfinished = {poll.feed.id for poll in polls if poll.partial}
    stored = [moved_in.Stored(r.before, r.new, r.before.id in unfinished) for r in results]
    moved_in.apply_to_new_items(conn, stored, now)
    batch.tell_rooms()
    return results


def record_push(
    conn: Connection, feed: Feed, changes: Changes, after_store: tuple[str, ...], now: float
) -> Recorded:
    """`changes` were worked out in this transaction. How the feed is polled stays as it is."""
    batch = _Batch(conn, now, len(changes.arrivals))
    recorded = batch.take_push(feed, changes, after_store)
    feeds.save(conn, [(feed, recorded.after)])
    batch.write()
    moved_in.apply_to_new_items(conn, [moved_in.Stored(feed, recorded.new)], now)
    batch.tell_rooms()
    return recorded


def _advanced(
    conn: Connection, before: Feed, attempt: Attempt, now: float, interval: float
) -> Feed:
    feed = schedule.advance(before, attempt, now, interval)
    if before.due_at == feeds.ASKED:
        feed = replace(feed, due_at=feeds.ASKED, unconditional=before.unconditional)
    if feed.url != before.url:
        feeds.remember_address(conn, feed.id, (before.url, before.headers))
        redacted.secrets_changed(conn, [feed.id])  # even if it has been at the old one before
        feed = with_hub(feed, feed.hub, None if feed.topic == before.url else feed.topic)
    return feed


def _was_pushed_meanwhile(conn: Connection, poll: Poll) -> bool:
    """Whether an entry that the poll takes for new may be one that a push has stored."""
    arrivals = poll.changes.arrivals if poll.changes else []
    new = {key for each in arrivals if each.item_id is None for key in _keys(each.fresh.hashes)}
    listed = seen_entries.related(conn, poll.feed.id, []) if new else []
    return any(not new.isdisjoint(_keys(old.hashes)) for old in listed if old.listed == PUSHED)


def _keys(hashes: EntryHashes) -> Iterable[int]:
    return filter(None, (hashes.guid, hashes.link, hashes.title or hashes.text))


def note_holds(conn: Connection, attempts: Sequence[tuple[Feed, Attempt]], now: float) -> None:
    if _changed_holds(conn, attempts, now):
        take_turn(conn)
        for hold in _changed_holds(conn, attempts, now):
            holds.save(conn, hold)


def _changed_holds(
    conn: Connection, attempts: Sequence[tuple[Feed, Attempt]], now: float
) -> list[Hold]:
    known, changed = holds.of_hosts(conn, {feed.host for feed, _ in attempts}), {}
    for feed, attempt in attempts:
        if hold := pacing.next_hold(known.get(feed.host), feed, attempt, now):
            known[feed.host] = changed[feed.host] = hold
    return list(changed.values())


def is_unchanged(then: Feed, now: Feed) -> bool:
    return _STATE(then) == _STATE(now)


def reschedule(conn: Connection, waiting: Iterable[Feed], now: float, interval: float) -> None:
    """Work the waits out again, after a change of interval or a clock that was set back."""
    changes = [
        (feed, schedule.timed(feed, min(feed.fetched_at, now), interval))
        for feed in waiting
        if feed.fetched_at and (feed.due_at or 0) > feeds.ASKED_AND_TAKEN
    ]
    feeds.save(conn, changes)
    signal(conn, Topic.FEEDS)


def _described(feed: Feed, changes: Changes, news_at: float | None) -> Feed:
    parsed = changes.parsed
    return replace(
        with_hub(feed, parsed.hub, parsed.topic),
        title=parsed.title or feed.title,
        site=parsed.site or feed.site,
        ttl=parsed.ttl,
        oldest=changes.oldest,
        primed=True,
        native=parsed.native,
        news_at=news_at or feed.news_at,
    )


def _failure_report(feed: Feed, now: float) -> str:
    if feed.due_at is None:
        return f"This feed is gone, and is no longer polled: {feed.error}"
    return (
        f"This feed has been failing for {spell(now - (feed.failing_since or now))}: {feed.error}"
    )


class _Batch:
    """Many feeds' items, written together because the index is far quicker that way."""

    def __init__(self, conn: Connection, now: float, most: int) -> None:
        self._conn = conn
        self._now = now
        self._ids = iter(items.reserve_ids(conn, most) if most else ())
        self._items: list[NewItem] = []
        self._seen: list[seen_entries.New] = []
        self._stories: list[tuple[Copy, Story]] = []
        self._news: list[News] = []
        self._not_news: list[Note] = []
        self._dropped: list[Dropped] = []
        self._after_store: list[after_store_queue.AfterStoreTask] = []

    def take(self, before: Feed, poll: Poll) -> Recorded:
        feed, changes = before, poll.changes
        # Kept with the feed until the last part, so that no crash loses it and it is folded once.
        news = id_ranges.unpack(feed.unannounced)
        new: list[int] = []
        edited: list[int] = []
        if changes:
            new, more, edited = self._store(feed, changes, poll.after_store)
            news += more
            feed = replace(feed, version=feed.version + 1)
            if poll.attempt and poll.attempt.internal:
                feed = replace(feed, internal=True)
            if not poll.partial:
                fresh = new or edited or not feed.primed
                feed = _described(feed, changes, self._now if fresh else None)
        if news and not poll.partial:
            self._news.append(News(feed.id, Kind.ITEM, news))
            if feed.pushed_until:  # the hub has missed these, and may have forgotten us
                feed = replace(feed, pushed_until=None)
                hubs.renew_now(self._conn, feed.id, self._now)
        feed = replace(feed, unannounced=id_ranges.pack(news) or None if poll.partial else None)
        return Recorded(before, feed, new, edited)

    def take_push(self, before: Feed, changes: Changes, after_store: tuple[str, ...]) -> Recorded:
        new, news, edited = self._store(before, changes, after_store, pushed=True)
        if news:
            self._news.append(News(before.id, Kind.ITEM, news))
        feed = replace(
            before,
            title=changes.parsed.title or before.title,
            site=changes.parsed.site or before.site,
            news_at=self._now if news or edited else before.news_at,
            pushes=before.pushes + bool(changes.arrivals),
        )
        return Recorded(before, feed, new, edited)

    def write(self) -> None:
        seen_entries.add(self._conn, self._seen)
        fates.add(self._conn, self._not_news)
        fates.add_dropped(self._conn, self._dropped)
        items.add(self._conn, self._items, self._now)
        after_store_queue.add(self._conn, self._after_store)

    def tell_rooms(self) -> None:
        stories.add(self._conn, self._stories, self._now)
        queue_news(self._conn, self._news, self._now)

    def _store(
        self, feed: Feed, changes: Changes, after_store: tuple[str, ...], pushed: bool = False
    ) -> tuple[list[int], list[int], list[int]]:
        """Returns the ids of the new items, of the news among them, and of the edited ones."""
        new: list[int] = []
        news: list[int] = []
        for arrival in (each for each in changes.arrivals if each.item_id is None):
            if item_id := self._add(feed, arrival, pushed):
                new.append(item_id)
                news += [item_id] * arrival.is_news
        if len(news) < len(new):
            fate, old = Fate.BACKLOG if feed.primed else Fate.BEFORE, set(new).difference(news)
            self._not_news.append(Note(EVERY_ROOM, feed.id, fate, id_ranges.pack(old), self._now))
        seen_entries.change(self._conn, feed.id, changes.seen_again)
        versions = {each.item_id: each for each in changes.arrivals if each.item_id}
        edited = self._rewrite(feed, versions) if versions else []
        self._after_store += [
            after_store_queue.AfterStoreTask(i, to, self._now)
            for to in after_store
            for i in new + edited
        ]
        return new, news, edited

    def _add(self, feed: Feed, arrival: Arrival, pushed: bool) -> int | None:
        fresh, item_id = arrival.fresh, next(self._ids)
        self._seen.append((feed.id, item_id, PUSHED if pushed else fresh.fingerprint, fresh.hashes))
        if arrival.dropped:
            known_by = arrival.entry.title, fresh.hashes.link
            self._dropped.append(Dropped(item_id, feed.id, arrival.dropped, *known_by, self._now))
            return None
        date = int(min(fresh.hashes.date or self._now, self._now))
        self._items.append(
            NewItem(item_id, feed.id, date, fresh.body, fresh.words, arrival.revised)
        )
        if arrival.story and arrival.is_news:
            self._stories.append((Copy(feed.id, item_id), arrival.story))
        return item_id

    def _rewrite(self, feed: Feed, versions: dict[int, Arrival]) -> list[int]:
        # A new date or link is not worth undoing a plugin's work on the item.
        keep = items.revised_among(self._conn, versions)
        quiet = {i: a for i, a in versions.items() if not (a.is_news or a.dropped)}
        edited = []
        for revised in (False, True):
            touched = {
                item_id: arrival.entry
                for item_id, arrival in quiet.items()
                if arrival.revised == revised and (revised or item_id not in keep)
            }
            items.rewrite(self._conn, touched, revised=revised)
            entries = {
                item_id: arrival.entry
                for item_id, arrival in versions.items()
                if arrival.is_news and not arrival.dropped and arrival.revised == revised
            }
            edited += items.rewrite(self._conn, entries, revised=revised, edited=self._now)
        ids = sorted(item.id for item in edited)
        if ids and (feed.primed or feed.is_emitted):
            self._news.append(News(feed.id, Kind.EDIT, ids))
        return ids
