"""Keeps every due feed moving: claim, fetch, decide, record."""

import logging
import time
from collections.abc import Callable, Collection
from contextlib import AsyncExitStack

from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater

from feedhost.config import FetchSettings
from feedhost.plugin_host.registry import Registry
from feedhost.polling import pacing
from feedhost.polling.deciding import decide
from feedhost.polling.fetching import Fetched, Fetcher, Progress
from feedhost.polling.hosts import HostQueues
from feedhost.polling.pusher import Pusher
from feedhost.polling.recorder import Recorder
from feedhost.polling.recording import Poll, Recorded, record, reschedule
from feedhost.polling.schedule import Attempt
from feedhost.polling.site_feeds import fetch_or_discover
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.store.content import feeds, history, leases
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)

MOST_AT_ONCE = 180  # from the request until it is on disk
MOST_SLOW = 220  # besides those, so that servers which hang do not use them all up
MOST_DECIDING = 2000  # nor do feeds that wait for a slow plugin's hook
LONGEST_WAIT = 60
# So that a busy daemon takes several feeds in each transaction. With many more, their TLS
# handshakes would come together, and hold up chat.
CLAIM_GAP_SECONDS = 0.04
WARM_UP_SECONDS = 0.5  # before a feed is due, a parsing process is started for it
QUICKEST_POLL = 0.0003  # seconds, by which `refresh` knows when to look again
OVERDUE_CHECK_SECONDS = 0.25
RESCHEDULED_AT_ONCE = 2000


class Poller:
    def __init__(
        self,
        reactor: Reactor,
        store: Store,
        fetcher: Fetcher,
        plugins: Registry,
        settings: FetchSettings,
        node: str,
    ) -> None:
        self.settings = settings
        self.observers: list[Callable[[Recorded], None]] = []
        self.pusher = Pusher(reactor, store, plugins)
        self._reactor = reactor
        self._store = store
        self._fetcher = fetcher
        self._plugins = plugins
        self._node = node
        self._scheduled = False
        self._queues = HostQueues()
        self._leased: set[int] = set()
        self._paced: set[int] = set()  # of those
        self._running: dict[int, Deferred[None]] = {}
        self._given_up: set[int] = set()
        self._deciding = 0
        self._claim_put_off = False
        self._renewed_at = self._next_claim_at = 0.0
        self._held: dict[int, str] = {}  # hosts that asked us to wait, by the poll to record
        self._recorder = Recorder(reactor, store, self._write, lambda: self._queues.ready > 0)
        self._claiming = Job(reactor, "polling", self._claim)
        self._starting = Job(reactor, "fetching", self._start_next)
        self._watching = Job(reactor, "watching for fetches that hang", self._give_up_overdue)
        self._copying = Job(reactor, "copying a feed's history", self._copy_history)
        self._renewing = Job(reactor, "renewing leases", self._renew)

    async def start(self) -> None:
        """Follow the schedule from now on. Until then, only feeds that are asked for are polled."""
        await self._store.write(leases.release, self._node)
        self._scheduled = True
        self._store.on(Topic.FEEDS, self._claiming.wake)
        self._store.on(Topic.FEEDS, self._copying.wake)
        self._copying.wake()
        await self.reconfigure(self.settings)

    async def reconfigure(self, settings: FetchSettings) -> None:
        self.settings = settings

        def write(conn: Connection, after: int) -> list[Feed]:
            some = feeds.scheduled(conn, after, RESCHEDULED_AT_ONCE)
            reschedule(conn, some, self._reactor.seconds(), settings.interval)
            return some

        some = await self._store.write(write, 0)
        while len(some) == RESCHEDULED_AT_ONCE:
            some = await self._store.write(write, some[-1].id)

    async def refresh(
        self,
        ids: Collection[int] | None = None,
        *,
        only_due: bool = False,
        progress: Callable[[int], None] = lambda remaining: None,
    ) -> None:
        """Fetch these feeds, or all, and return when they are stored, by whichever process."""
        now = self._reactor.seconds
        self._recorder.error = None
        await self._store.write(feeds.ask, now(), ids, only_due)
        self._claiming.wake()
        self._copying.wake()
        while remaining := await self._store.read(leases.still_asked, now(), ids):
            if self._recorder.error:
                raise self._recorder.error
            progress(remaining)
            await deferLater(self._reactor, min(0.02 + remaining * QUICKEST_POLL, 0.25))

    async def stop(self) -> None:
        for job in (self._claiming, self._starting, self._watching, self._recorder, self.pusher):
            await job.stop()
        await self._copying.stop()
        self._given_up.clear()
        for running in list(self._running.values()):
            running.cancel()
        await self._renewing.stop()
        if self._leased:
            await self._store.write(leases.release, self._node)

    async def _copy_history(self) -> float | None:
        """What `apply`, or a crash, left to be done."""
        if not await self._store.read(history.is_waiting):
            return None
        await self._store.write(history.copy_some)
        self._claiming.wake()
        return 0

    async def _claim(self) -> float | None:
        self._claim_put_off = self._queues.ready > MOST_AT_ONCE // 2
        if self._claim_put_off:
            return None
        now = self._reactor.seconds()
        if 0 < (rest := self._next_claim_at - now) < 2 * CLAIM_GAP_SECONDS:  # else the clock jumped
            return rest
        due_by = now if self._scheduled else feeds.ASKED_AND_TAKEN
        began = time.monotonic()
        busy = [*self._queues.crowded, *self._held.values()]
        claimed, look_again, paced = await self._store.write_feeds(
            (), leases.claim, self._node, now, due_by, MOST_AT_ONCE, busy
        )
        self._paced |= paced
        if 0 < len(claimed) < MOST_AT_ONCE and not any(feed.is_wanted_now for feed in claimed):
            self._next_claim_at = now + CLAIM_GAP_SECONDS
        if claimed and not self._leased:
            self._renewed_at = began
            self._renewing.wake(leases.LEASE_SECONDS / 3)
            self._watching.wake(OVERDUE_CHECK_SECONDS)
        for feed in (each for each in claimed if each.id not in self._leased):
            self._leased.add(feed.id)
            if feed.host in self._held.values():
                self._give_back([feed])
            else:
                self._queues.add(feed, self.settings.per_host)
        if not all(feed.primed for feed in claimed):  # these are sure to need one
            self._fetcher.parsers.warm_up()
        self._starting.wake()
        wait: float = (look_again or float("inf")) - self._reactor.seconds()
        if wait > WARM_UP_SECONDS:
            return min(wait - WARM_UP_SECONDS * 0.9, LONGEST_WAIT)
        if self._scheduled and not claimed:
            self._fetcher.parsers.warm_up()
        return wait

    async def _start_next(self) -> float | None:
        """A daemon starts one in each turn of the reactor, so that chat is served in between.

        A command starts all that it can: a step costs less when it is done for many in a row.
        """
        if self._store.shared and time.monotonic() - self._renewed_at > leases.LEASE_SECONDS:
            # We were frozen or cut off, and another machine has these by now.
            self._give_back([f for host in self._queues.hosts for f in self._queues.withdraw(host)])
        for _ in range(1 if self._scheduled else MOST_AT_ONCE):
            now = self._reactor.seconds()
            surplus = len(self._running) - min(self._deciding, MOST_DECIDING) - MOST_AT_ONCE
            if not self._queues.ready or (
                surplus >= 0 and surplus >= min(self._queues.slow(now), MOST_SLOW)
            ):
                return None
            feed = self._queues.take(now)
            if not (running := Deferred.fromCoroutine(self._poll(feed))).called:
                self._running[feed.id] = running
        return 0

    async def _give_up_overdue(self) -> float | None:
        for feed in self._queues.overdue(self._reactor.seconds()):
            self._given_up.add(feed.id)
            self._running[feed.id].cancel()
        self._starting.wake()
        if self._claim_put_off:  # if all fetches hang, no stored poll will prompt it
            self._claiming.wake()
        return OVERDUE_CHECK_SECONDS if self._leased else None

    async def _poll(self, feed: Feed) -> None:
        try:
            async with AsyncExitStack() as memory:
                await self._record(await self._fetch_and_decide(feed, memory))
        except CancelledError:
            if feed.id in self._given_up:
                self._given_up.remove(feed.id)
                self._queues.add(replace(feed, hung=True), self.settings.per_host)
        finally:
            self._running.pop(feed.id, None)
            self._starting.wake()

    async def _fetch_and_decide(self, feed: Feed, memory: AsyncExitStack) -> Poll:
        hung: bool | None = None

        def pass_turn(attempt: Attempt | None) -> None:
            nonlocal hung
            if attempt and pacing.asks_to_wait(attempt) and feed.id not in self._held:
                self._held[feed.id] = feed.host
                self._give_back(self._queues.withdraw(feed.host))
            if hung is None:
                hung = self._queues.done(feed, self._reactor.seconds(), attempt is not None)
                self._starting.wake()

        try:
            try:
                fetched = await fetch_or_discover(self._fetcher, feed, Progress(pass_turn, memory))
            finally:
                pass_turn(None)
            if hung and fetched.attempt.error:
                fetched = replace(fetched, attempt=replace(fetched.attempt, hung=True))
            return await self._decide(feed, fetched)
        except CancelledError:
            raise
        except StoreError:
            return Poll(feed)  # no fault of the feed's, so it stays due
        except Exception as error:
            log.exception("polling %s failed unexpectedly", feed.shown_url)
            return Poll(
                feed, Attempt(error=Problem("polling.fault", {"exception": type(error).__name__}))
            )

    async def _decide(self, feed: Feed, fetched: Fetched) -> Poll:
        self._deciding += 1
        try:
            return await decide(self._reactor, self._store, self._plugins, feed, fetched)
        finally:
            self._deciding -= 1

    def _give_back(self, unfetched: list[Feed]) -> None:
        for feed in unfetched:
            Deferred.fromCoroutine(self._record(Poll(feed)))

    async def _record(self, poll: Poll) -> None:
        is_routine = not (poll.feed.is_wanted_now or poll.feed.id in self._paced)
        recorded = await self._recorder.record(poll, is_routine)
        self._paced.discard(poll.feed.id)
        self._leased.discard(poll.feed.id)
        self._held.pop(poll.feed.id, None)
        self._claiming.wake()
        if recorded:
            _log(recorded)
            for observer in self.observers:
                observer(recorded)

    def _write(self, conn: Connection, polls: list[Poll]) -> list[Recorded]:
        wanted = leases.still_wanted(conn, [poll.feed.id for poll in polls])
        leases.release(conn, self._node, [poll.feed.id for poll in polls if not poll.partial])
        polls = [poll for poll in polls if poll.feed.id in wanted]
        return record(conn, polls, self._reactor.seconds(), self.settings.interval)

    async def _renew(self) -> float | None:
        if not self._leased:
            return None
        began = time.monotonic()
        ids = list(self._leased)
        await self._store.write_feeds(ids, leases.renew, self._node, ids, self._reactor.seconds())
        self._renewed_at = began
        return leases.LEASE_SECONDS / 3


def _log(recorded: Recorded) -> None:
    before, after = recorded.before, recorded.after
    if after.error and after.error != before.error:
        log.warning("%s: %s", after.shown_url, after.error)
    elif before.error and not after.error:
        log.info("%s works again", after.shown_url)
    if after.url != before.url:
        log.info("%s has moved to %s", before.shown_url, after.shown_url)
    if recorded.new and before.primed:
        log.info("%s: %d new", after.shown_url, len(recorded.new))
