"""Writes polls down: items, their outbox rows and the feed's new state, in one transaction."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection

from feedhost.config.duration import spell
from feedhost.polling import pacing, schedule
from feedhost.polling.changes import Arrival, Changes, work_out
from feedhost.polling.reading import Reading
from feedhost.polling.routing import News, queue_news, queue_note
from feedhost.polling.schedule import Attempt
from feedhost.store import chores, feeds, holds, items, sharing, sightings
from feedhost.store.feeds import Feed
from feedhost.store.items import NewItem
from feedhost.store.signals import Topic, signal


class Poll(Struct, frozen=True):
    feed: Feed  # as it was when the poll began
    attempt: Attempt | None = None  # None if it was not fetched after all
    changes: Changes | Reading | None = None  # a reading is worked out as it is recorded
    chores: tuple[str, ...] = ()  # the plugins that want its items once they are stored


class Recorded(Struct, frozen=True):
    before: Feed
    after: Feed
    new: list[int]  # item ids
    edited: list[int]


def record(conn: Connection, polls: Sequence[Poll], now: float, interval: float) -> list[Recorded]:
    """A poll is dropped if another was recorded since it began, for it rests on an old state."""
    current = feeds.get(conn, [poll.feed.id for poll in polls])
    valid = [
        (feed, poll.attempt, _worked_out(conn, feed, poll.changes))
        for poll in polls
        if poll.attempt and (feed := current.get(poll.feed.id)) and is_unchanged(poll.feed, feed)
    ]
    batch = _Batch(conn, now, sum(len(changes.arrivals) for *_, changes in valid if changes))
    results = []
    note_holds(conn, [(poll.feed, poll.attempt) for poll in polls if poll.attempt], now)
    for before, attempt, changes in valid:
        feed = before
        if attempt.internal and not before.internal:
            sharing.split_off_untrusted(conn, before, now)
        new: list[int] = []
        edited: list[int] = []
        if changes:
            new, edited = batch.take(feed, changes)
            feed = _described(feed, changes, now if new or edited or not feed.primed else None)
        feed = schedule.advance(feed, attempt, now, interval)
        if before.due_at == feeds.ASKED:
            feed = replace(feed, due_at=feeds.ASKED, unconditional=before.unconditional)
        if feed.url != before.url:
            feeds.remember_address(conn, feed.id, (before.url, before.headers))
        if attempt.secret_url and (new or edited):
            feeds.remember_address(conn, feed.id, (attempt.secret_url, ""))
        if schedule.needs_report(feed, now):
            queue_note(conn, feed.id, _failure_report(feed, now), now)
            feed = replace(feed, reported=True)
        results.append(Recorded(before, feed, new, edited))
    feeds.save(conn, [(each.before, each.after) for each in results])
    batch.write()
    wanting = {poll.feed.id: poll.chores for poll in polls}
    chores.add(
        conn,
        (
            chores.Chore(item_id, plugin, now)
            for each in results
            for plugin in wanting[each.after.id]
            for item_id in each.new + each.edited
        ),
    )
    return results


def note_holds(conn: Connection, attempts: Sequence[tuple[Feed, Attempt]], now: float) -> None:
    known = holds.of_hosts(conn, {feed.host for feed, _ in attempts})
    for feed, attempt in attempts:
        if hold := pacing.next_hold(known.get(feed.host), feed, attempt, now):
            known[feed.host] = hold
            holds.save(conn, hold)


def is_unchanged(then: Feed, now: Feed) -> bool:
    return (then.fetched_at, then.primed) == (now.fetched_at, now.primed)


def reschedule(conn: Connection, waiting: Iterable[Feed], now: float, interval: float) -> None:
    """Work the waits out again, after a change of interval or a clock that was set back."""
    changes = [
        (feed, schedule.timed(feed, min(feed.fetched_at, now), interval))
        for feed in waiting
        if feed.fetched_at and (feed.due_at or 0) > feeds.ASKED_AND_TAKEN
    ]
    feeds.save(conn, changes)
    signal(conn, Topic.FEEDS)


def _worked_out(conn: Connection, feed: Feed, changes: Changes | Reading | None) -> Changes | None:
    return work_out(conn, feed, changes) if isinstance(changes, Reading) else changes


def _described(feed: Feed, changes: Changes, news_at: float | None) -> Feed:
    reading = changes.reading
    return replace(
        feed,
        title=reading.title or feed.title,
        site=reading.site or feed.site,
        ttl=reading.ttl,
        oldest=changes.oldest,
        primed=True,
        native=reading.native,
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
        self._sightings: list[sightings.New] = []
        self._news: list[News] = []

    def take(self, feed: Feed, changes: Changes) -> tuple[list[int], list[int]]:
        """Returns the ids of the new items, and of the edited ones."""
        new = []
        versions = {}
        for arrival in changes.arrivals:
            if arrival.item_id is not None:
                versions[arrival.item_id] = arrival
                continue
            fresh, item_id = arrival.fresh, next(self._ids)
            self._sightings.append((feed.id, item_id, fresh.fingerprint, fresh.marks))
            if not arrival.dropped:
                date = int(min(fresh.marks.date or self._now, self._now))
                self._items.append(
                    NewItem(item_id, feed.id, date, fresh.body, fresh.words, arrival.revised)
                )
                new.append(item_id)
                if arrival.is_news:
                    self._news.append(News(feed.id, item_id, date, arrival))
        sightings.change(self._conn, feed.id, changes.resighted)
        return new, self._rewrite(feed, versions) if versions else []

    def write(self) -> None:
        sightings.add(self._conn, self._sightings)
        queue_news(self._conn, self._news, self._now)
        items.add(self._conn, self._items, self._now)

    def _rewrite(self, feed: Feed, versions: dict[int, Arrival]) -> list[int]:
        # A new date or link is not worth undoing a plugin's work on the item.
        keep = items.revised_among(self._conn, versions)
        touched = {i: a.entry for i, a in versions.items() if not a.is_news and i not in keep}
        items.rewrite(self._conn, touched, revised=False)
        edited = []
        for revised in (False, True):
            entries = {
                item_id: arrival.entry
                for item_id, arrival in versions.items()
                if arrival.is_news and not arrival.dropped and arrival.revised == revised
            }
            edited += items.rewrite(self._conn, entries, revised=revised, edited=self._now)
        if feed.primed:
            self._news += [News(feed.id, item.id, item.date, versions[item.id]) for item in edited]
        return [item.id for item in edited]
