"""Decides which rooms hear of which items, and queues the lines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.config.duration import DAY, HOUR
from feedhost.polling.changes import Arrival
from feedhost.query.matching import Subject
from feedhost.query.syntax import parse_stored
from feedhost.store import outbox, rooms, subscriptions
from feedhost.store.outbox import Kind, Row, State
from feedhost.store.packing import subject_of
from feedhost.store.rooms import Watch
from feedhost.store.subscriptions import Subscription

STORY_MEMORY = 7 * DAY
BETWEEN_EDITS = HOUR


class News(Struct, frozen=True):
    feed_id: int
    item_id: int
    date: int
    arrival: Arrival


def queue_news(conn: Connection, news: Sequence[News], now: float) -> None:
    if not news:
        return
    followers = defaultdict(list)
    for each in _spoken(conn, {item.feed_id for item in news}):
        followers[each.feed_id].append(each)
    watches = defaultdict(list)
    for watch in rooms.watches_in(conn, {s.room for group in followers.values() for s in group}):
        watches[watch.room].append(watch)
    stories = {item.arrival.story for item in news if item.arrival.story}
    tellers = {
        (room, story): teller
        for room, story, teller in outbox.tellers(conn, stories, now - STORY_MEMORY)
    }

    rows: list[Row] = []
    for item in news:
        arrival = item.arrival
        subject = subject_of(arrival.entry, item.date, arrival.fresh.words)
        for follower in followers[item.feed_id]:
            if arrival.item_id is not None:
                rows += _edit(conn, follower, arrival.item_id, subject, now)
                continue
            watchers = _watchers(watches[follower.room], follower, subject, now)
            if not (watchers or _passes(follower, subject, now)):
                continue
            story = arrival.story
            if story and tellers.setdefault((follower.room, story), follower.id) != follower.id:
                continue
            rows.append(
                Row(
                    room=follower.room,
                    subscription_id=follower.id,
                    item_id=item.item_id,
                    state=State.GATHERED if follower.digest and not watchers else State.PENDING,
                    text=", ".join(dict.fromkeys(w.mention for w in watchers if w.mention)) or None,
                    story=story,
                    queued_at=now,
                )
            )
    outbox.add(conn, rows)


def queue_note(conn: Connection, feed_id: int, text: str, now: float) -> None:
    notes = [
        Row(room=each.room, subscription_id=each.id, kind=Kind.NOTE, text=text, queued_at=now)
        for each in _spoken(conn, {feed_id})
    ]
    outbox.add(conn, notes)


def _spoken(conn: Connection, feed_ids: set[int]) -> list[Subscription]:
    return [
        each for each in subscriptions.of_feeds(conn, feed_ids) if rooms.is_spoken_to(each.room)
    ]


def _passes(follower: Subscription, subject: Subject, now: float) -> bool:
    return follower.announce and (
        not follower.filter
        or subject.matches(parse_stored(follower.filter), follower.name, follower.title, now)
    )


def _watchers(
    watches: list[Watch], follower: Subscription, subject: Subject, now: float
) -> list[Watch]:
    name, title = follower.name, follower.title
    return [each for each in watches if subject.matches(parse_stored(each.query), name, title, now)]


def _edit(
    conn: Connection, follower: Subscription, item_id: int, subject: Subject, now: float
) -> Iterator[Row]:
    if follower.edits and _passes(follower, subject, now):
        # A waiting line is written when it is sent, so it will show this edit too.
        waiting, last_edit = outbox.history(conn, follower.id, item_id)
        if not waiting:
            yield Row(
                room=follower.room,
                subscription_id=follower.id,
                item_id=item_id,
                kind=Kind.EDIT,
                state=State.GATHERED if follower.digest else State.PENDING,
                queued_at=now,
                not_before=last_edit + BETWEEN_EDITS if last_edit else 0,
            )
