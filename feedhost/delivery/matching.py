"""Runs each room's filters and watches on its new items, away from the database's writer.

Rooms take turns on one thread, a few milliseconds each, and the room that has had least goes next.
So a costly query delays only its own room.
"""

import time
from array import array
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Generator
from functools import cache, lru_cache, partial

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.delivery.redaction import RoomView
from feedhost.fair_queue import FairQueue
from feedhost.query.matching import Subject
from feedhost.query.shortlist import Shortlist
from feedhost.query.syntax import parse_stored
from feedhost.query.tree import Query
from feedhost.reactor import Reactor
from feedhost.room import Room
from feedhost.store.announcing import (
    fates,
    kept_watches,
    mix_subscriptions,
    outbox,
    queueing,
    subscriptions,
)
from feedhost.store.announcing.fates import Fate, Note
from feedhost.store.announcing.outbox import Kind, Row, State
from feedhost.store.announcing.rooms import Watch
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import items
from feedhost.store.content.packing import subject_of
from feedhost.store.engine.database import Database
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store
from feedhost.store.search import queries, redacted
from feedhost.threads import in_thread

TURN_SECONDS, TURN_ITEMS = 0.02, 100
BURST_ITEMS = 50  # for so many, asking the index is quicker than reading them
SECONDS_AN_ITEM = 0.0001  # a guess, by which a few items go ahead of a burst
RECHECK_SECONDS = 0.5  # of matching, after which the room's queries are read again
KEPT_CHARACTERS = 2_000_000  # of the items that are ready for the next room
READ_AHEAD = 20


class Task(Struct, frozen=True):
    row: Row
    follower: Subscription
    watches: list[Watch]
    view: RoomView

    @property
    def queries(self) -> object:
        return self.row.id, self.follower.filter, self.follower.mix_query, self.watches


class Matched(Struct, frozen=True):
    rows: list[Row]  # these take the place of the task's
    notes: list[Note]  # about its other items


Matching = Generator[None, None, Matched]


def next_task(conn: Connection, room: Room) -> Task | None:
    if (row := outbox.first_unmatched(conn, room)) is None:
        return None
    watches = kept_watches.watches_in(conn, room) if row.kind == Kind.ITEM else []
    source = mix_subscriptions.source(conn, row.subscription_id, row.member_id)
    source = source or subscriptions.get(conn, row.subscription_id)
    return Task(row, source, watches, RoomView(conn, source))


def match(
    task: Task,
    subject: Callable[[int], Subject | None],
    look_up: Callable[[Query], set[int] | None],
) -> Matching:
    """Pure; it pauses after each step.

    `look_up` gives all the items that match a query, if the index is the quicker way to them.
    """
    row, follower = task.row, task.follower
    if follower.is_mix:  # which no longer gives the room this feed
        return Matched([], [fates.about(row, row.member_id or 0, Fate.WITHDRAWN, row.queued_at)])
    first, last = row.item_id or 0, row.last_item_id or 0
    name, title, now = task.view.source.name, task.view.source.title, row.queued_at
    parse = cache(parse_stored)
    indexed: dict[str, bytearray] = {}  # a byte an item, as hundreds of rooms may hold them
    if row.size >= BURST_ITEMS:
        texts = {follower.filter, follower.mix_query, *(watch.query for watch in task.watches)}
        for text in filter(None, texts):
            if (found := look_up(parse(text))) is not None:
                indexed[text] = bytearray(last - first + 1)
                for item_id in found:
                    indexed[text][item_id - first] = 1
            yield

    @lru_cache(maxsize=1)
    def redacted_subject(item_id: int) -> Subject | None:
        return (item := subject(item_id)) and item.without(task.view.redaction)

    def matches(text: str, item_id: int) -> bool:
        if text in indexed:
            return bool(indexed[text][item_id - first])
        return (item := redacted_subject(item_id)) is not None and item.matches(
            parse(text), name, title, now
        )

    shortlist = _shortlist(tuple([watch.query for watch in task.watches]))
    while shortlist.size < len(task.watches):
        shortlist.add(parse(task.watches[shortlist.size].query))
        yield

    def watches_for(item_id: int) -> list[Watch]:
        if indexed:  # then the item need not be read
            return task.watches
        item = redacted_subject(item_id)
        return [task.watches[at] for at in shortlist.for_item(item)] if item else []

    unwatched = queueing.unwatched_state(follower), None, False
    chosen: dict[tuple[State, str | None, bool], array[int]] = defaultdict(lambda: array("q"))
    left: dict[tuple[Fate, str | None], array[int]] = defaultdict(lambda: array("q"))
    for item_id in array("q", row.item_ids):
        in_reach = not follower.mix_query or matches(follower.mix_query, item_id)
        matched = []
        for watch in watches_for(item_id) if in_reach and task.watches else ():
            if matches(watch.query, item_id):
                matched.append(watch)
            yield
        if not in_reach:
            left[Fate.NOT_IN_MIX, follower.mix_query].append(item_id)
        elif matched:
            mentions = ", ".join(dict.fromkeys(each.mention for each in matched if each.mention))
            urgent = any(each.urgent for each in matched)
            chosen[State.PENDING, mentions or None, urgent].append(item_id)
        elif not follower.announce:
            left[Fate.MUTED, None].append(item_id)
        elif follower.filter and not matches(follower.filter, item_id):
            left[Fate.FILTERED, follower.filter].append(item_id)
        else:
            chosen[unwatched].append(item_id)
        yield
    return Matched(
        [
            row.holding(ids, state=state, text=text, urgent=urgent, place=row.position)
            for (state, text, urgent), ids in chosen.items()
        ],
        [
            fates.about(row.holding(ids), follower.feed_id, fate, now, query)
            for (fate, query), ids in left.items()
        ],
    )


@lru_cache(maxsize=kept_watches.MOST_ROOMS)
def _shortlist(queries: tuple[str, ...]) -> Shortlist:
    """`match` fills it, in steps, since a query can be slow to parse."""
    return Shortlist()


def settle(conn: Connection, task: Task, matched: Matched, now: float) -> None:
    if outbox.remove(conn, [task.row.id]):
        fates.add(conn, matched.notes)
        queueing.queue_chosen(conn, matched.rows, [task.follower], now)


class Matcher:
    def __init__(self, reactor: Reactor, store: Store, is_ours: Callable[[Room], bool]) -> None:
        """`is_ours` says whether this daemon is the one that speaks in a room."""
        self._reactor = reactor
        self._store = store
        self._is_ours = is_ours
        self._thread = FairQueue(1)
        self._at_store = FairQueue(1)
        self._subjects = _Subjects(store.database)
        self._jobs: dict[Room, Job] = {}
        self._busy: set[Room] = set()
        self._stopping = False
        self._dispatch = Job(reactor, "matching", self._wake_rooms)
        store.on(Topic.OUTBOX, self.wake)

    def wake(self) -> None:
        self._dispatch.wake()

    async def stop(self) -> None:
        self._stopping = True
        await self._dispatch.stop()
        for stopping in [job.stop() for job in self._jobs.values()]:
            await stopping

    async def _wake_rooms(self) -> None:
        for room in filter(self._is_ours, await self._store.read(outbox.unmatched_rooms)):
            if room not in self._jobs:
                self._jobs[room] = Job(
                    self._reactor, f"matching for {room}", partial(self._run, room)
                )
            self._jobs[room].wake()

    async def _run(self, room: Room) -> None:
        self._busy.add(room)
        used = 0.0
        try:
            while not self._stopping and (task := await self._next_task(room, used)):
                used = await self._do(task, used)
        finally:
            self._busy.remove(room)
            if not self._busy:
                self._subjects.clear()

    async def _next_task(self, room: Room, used: float) -> Task | None:
        async with self._at_store.turn(used):
            return await self._store.read(next_task, room)

    async def _do(self, task: Task, used: float) -> float:
        """Returns the seconds that the room has used. It gives up if the room's queries change."""
        row, checked = task.row, used
        matching = match(task, partial(self._subjects.get, row), partial(self._look_up, task))
        chosen = None
        while chosen is None:
            async with self._thread.turn(used + row.size * SECONDS_AN_ITEM):
                if self._stopping:
                    return used
                chosen, seconds = await in_thread(self._reactor, self._take_turn, matching)
            if (used := used + seconds) > checked + RECHECK_SECONDS:
                checked, current = used, await self._next_task(row.room, used)
                if current is None or current.queries != task.queries:
                    return used
        async with self._at_store.turn(used):
            await self._store.write(settle, task, chosen, self._reactor.seconds())
        return used

    def _look_up(self, task: Task, query: Query) -> set[int] | None:
        row = task.row
        if task.view.redaction.secrets or not queries.is_quick(query):
            return None
        assert row.item_id and row.last_item_id
        with self._store.database.read() as conn:
            # After a change of address, they may be the old feed's until they have been copied.
            if [i.feed_id for i in items.get(conn, [row.item_id])] != [task.follower.feed_id]:
                return None
            if not redacted.is_whole(conn, task.follower.feed_id):  # though the room sees it so
                return None
            ends = row.item_id, row.last_item_id
            return queries.ids_between(conn, query, task.follower, *ends, row.queued_at)

    def _take_turn(self, matching: Matching) -> tuple[Matched | None, float]:
        """The result if it has come, and the seconds that the turn counts as."""
        began, most = time.monotonic(), self._subjects.asked + TURN_ITEMS
        try:
            while time.monotonic() - began < TURN_SECONDS and self._subjects.asked < most:
                next(matching)
        except StopIteration as done:
            return done.value, time.monotonic() - began
        # Turns that all count alike keep a burst's rooms in step, so each item is read once.
        return None, max(time.monotonic() - began, TURN_SECONDS)


class _Subjects:
    """Recent items, ready to be matched. Rooms that follow one feed ask for the same ones."""

    def __init__(self, database: Database) -> None:
        self.asked = 0  # for how many items, however many queries each met
        self._last_asked = 0
        self._database = database
        # By the time of queueing too, since an item that is queued again has been edited.
        self._kept: OrderedDict[tuple[int, float], tuple[Subject | None, int]] = OrderedDict()
        self._size = 0

    def get(self, row: Row, item_id: int) -> Subject | None:
        self.asked += item_id != self._last_asked
        self._last_asked = item_id
        if (key := (item_id, row.queued_at)) not in self._kept:
            self._load(range(item_id, min(item_id + READ_AHEAD, (row.last_item_id or 0) + 1)), row)
        return self._kept[key][0]

    def clear(self) -> None:
        self._kept.clear()
        self._size = 0

    def _load(self, ids: range, row: Row) -> None:
        while self._size > KEPT_CHARACTERS:
            self._size -= self._kept.popitem(last=False)[1][1]
        with self._database.read() as conn:
            found = {item.id: item for item in items.get(conn, ids)}
        for item_id in (each for each in ids if (each, row.queued_at) not in self._kept):
            item = found.get(item_id)
            size = 1000 + (len(item.entry.content or item.entry.summary or "") if item else 0)
            subject = subject_of(item.entry, item.date) if item else None
            self._kept[item_id, row.queued_at] = subject, size
            self._size += size
