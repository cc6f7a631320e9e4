"""Keeps every due feed moving: claim, fetch, identify, record."""

import logging
import time
from collections.abc import Callable, Collection
from typing import Any

from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.task import deferLater

from feedhost.config import FetchSettings
from feedhost.polling import pacing
from feedhost.polling.discovery import fetch_or_discover
from feedhost.polling.fetching import Fetcher
from feedhost.polling.hosts import HostQueues
from feedhost.polling.recording import Poll, Recorded, record, reschedule
from feedhost.polling.schedule import Attempt
from feedhost.store import feeds, leases
from feedhost.store.database import StoreError
from feedhost.store.feeds import Feed
from feedhost.store.job import Job
from feedhost.store.signals import Topic
from feedhost.store.threads import Store

log = logging.getLogger(__name__)

MOST_AT_ONCE = 180  # from the request until it is on disk
BATCH, BATCH_SECONDS = 90, 0.5
LONGEST_WAIT = 60
WARM_UP_SECONDS = 0.5  # before a feed is due, a parsing process is started for it
ASKED_CHECK_SECONDS = 0.05


class Poller:
    def __init__(
        self, reactor: Any, store: Store, fetcher: Fetcher, settings: FetchSettings, node: str
    ) -> None:
        self.settings = settings
        self.observers: list[Callable[[Recorded], None]] = []
        self._reactor = reactor
        self._store = store
        self._fetcher = fetcher
        self._node = node
        self._scheduled = False
        self._queues = HostQueues()
        self._leased: set[int] = set()
        self._running: dict[int, Deferred[None]] = {}
        self._finished: list[Poll] = []
        self._recorded_at = self._renewed_at = 0.0
        self._held: dict[int, str] = {}  # hosts that asked us to wait, by the poll to record
        self._store_error: StoreError | None = None
        self._claiming = Job(reactor, "polling", self._claim)
        self._starting = Job(reactor, "fetching", self._start_next)
        self._recording = Job(reactor, "storing", self._record)
        self._renewing = Job(reactor, "renewing leases", self._renew)

    async def start(self) -> None:
        """Follow the schedule from now on. Until then, only feeds that are asked for are polled."""
        await self._store.write(leases.release, self._node)
        self._scheduled = True
        self._store.on(Topic.FEEDS, self._claiming.wake)
        await self.reconfigure(self.settings)

    async def reconfigure(self, settings: FetchSettings) -> None:
        self.settings = settings
        now = self._reactor.seconds()
        await self._store.write(
            lambda conn: reschedule(conn, feeds.scheduled(conn), now, settings.interval)
        )

    async def refresh(
        self,
        ids: Collection[int] | None = None,
        *,
        only_due: bool = False,
        progress: Callable[[int], None] = lambda remaining: None,
    ) -> None:
        """Fetch these feeds, or all, and return when they are stored, by whichever process."""
        now = self._reactor.seconds
        self._store_error = None
        await self._store.write(feeds.ask, now(), ids, only_due)
        self._claiming.wake()
        while remaining := await self._store.read(leases.still_asked, now(), ids):
            if self._store_error:
                raise self._store_error
            progress(remaining)
            await deferLater(self._reactor, ASKED_CHECK_SECONDS)

    async def stop(self) -> None:
        await self._claiming.stop()
        await self._starting.stop()
        for running in list(self._running.values()):
            running.cancel()
        await self._recording.stop()
        await self._renewing.stop()
        if self._leased:
            await self._store.write(leases.release, self._node)

    async def _claim(self) -> float | None:
        if self._queues.ready > MOST_AT_ONCE // 2:
            return None
        now = self._reactor.seconds()
        due_by = now if self._scheduled else feeds.ASKED_AND_TAKEN
        began = time.monotonic()
        busy = [*self._queues.crowded, *self._held.values()]
        claimed, look_again = await self._store.write(
            leases.claim, self._node, now, due_by, MOST_AT_ONCE, busy
        )
        if claimed and not self._leased:
            self._renewed_at = began
            self._renewing.wake(leases.LEASE_SECONDS / 3)
        for feed in claimed:
            if feed.host in self._held.values():
                self._give_back([feed])
            elif feed.id not in self._leased:
                self._leased.add(feed.id)
                self._queues.add(feed, self.settings.per_host)
        self._starting.wake()
        wait: float = (look_again or float("inf")) - self._reactor.seconds()
        if wait > WARM_UP_SECONDS:
            return min(wait - WARM_UP_SECONDS * 0.9, LONGEST_WAIT)
        if self._scheduled and not claimed:
            self._fetcher.parsers.warm_up()
        return wait

    async def _start_next(self) -> float | None:
        """One in each turn of the reactor, so that chat is served in between."""
        if self._store.shared and time.monotonic() - self._renewed_at > leases.LEASE_SECONDS:
            # We were frozen or cut off, and another machine has these by now.
            self._give_back([f for host in self._queues.hosts for f in self._queues.withdraw(host)])
        if not self._queues.ready or len(self._running) >= MOST_AT_ONCE:
            return None
        feed = self._queues.take()
        self._running[feed.id] = Deferred.fromCoroutine(self._poll(feed))
        return 0

    async def _poll(self, feed: Feed) -> None:
        has_turn = True

        def pass_turn(attempt: Attempt | None = None) -> None:
            nonlocal has_turn
            if attempt and pacing.asks_to_wait(attempt) and feed.id not in self._held:
                self._held[feed.id] = feed.host
                self._give_back(self._queues.withdraw(feed.host))
            if has_turn:
                has_turn = False
                self._queues.done(feed.host)
                self._starting.wake()

        try:
            fetched = await fetch_or_discover(self._fetcher, feed, pass_turn)
            poll = await self._fetcher.identify(feed, fetched)
        except CancelledError:
            return
        except StoreError:
            poll = Poll(feed)  # no fault of the feed's, so it stays due
        except Exception as error:
            log.exception("polling %s failed unexpectedly", feed.shown_url)
            poll = Poll(feed, Attempt(error=f"feedhost failed on it ({type(error).__name__})"))
        finally:
            pass_turn()
        self._finished.append(poll)
        self._recording.wake()

    def _give_back(self, unfetched: list[Feed]) -> None:
        self._finished += [Poll(feed) for feed in unfetched]
        self._recording.wake()

    async def _record(self) -> float | None:
        """Polls that finish while one batch is being written make up the next."""
        if not (polls := list(self._finished)):
            return None
        # In a sweep, wait for company: each commit costs the index a new segment.
        waited = time.monotonic() - self._recorded_at
        if self._queues.ready and len(polls) < BATCH and waited < BATCH_SECONDS:
            return BATCH_SECONDS - waited
        try:
            results = await self._store.write(self._write, polls)
        except StoreError as error:
            self._store_error = error
            raise
        except Exception:
            log.exception("storing failed unexpectedly; taking the feeds one by one")
            results = [each for poll in polls for each in await self._record_alone(poll)]
        self._store_error = None
        del self._finished[: len(polls)]
        for poll in polls:
            self._leased.discard(poll.feed.id)
            self._running.pop(poll.feed.id, None)
            self._held.pop(poll.feed.id, None)
        self._starting.wake()
        self._claiming.wake()
        for recorded in results:
            _log(recorded)
            for observer in self.observers:
                observer(recorded)
        self._recorded_at = time.monotonic()
        return None

    async def _record_alone(self, poll: Poll) -> list[Recorded]:
        try:
            return await self._store.write(self._write, [poll])
        except StoreError:
            raise
        except Exception as error:
            failure = Attempt(error=f"feedhost could not store it ({type(error).__name__})")
            return await self._store.write(self._write, [Poll(poll.feed, failure)])

    def _write(self, conn: Connection, polls: list[Poll]) -> list[Recorded]:
        ids = [poll.feed.id for poll in polls]
        wanted = leases.still_wanted(conn, ids)
        leases.release(conn, self._node, ids)
        polls = [poll for poll in polls if poll.feed.id in wanted]
        return record(conn, polls, self._reactor.seconds(), self.settings.interval)

    async def _renew(self) -> float | None:
        if not self._leased:
            return None
        began = time.monotonic()
        await self._store.write(
            leases.renew, self._node, list(self._leased), self._reactor.seconds()
        )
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
