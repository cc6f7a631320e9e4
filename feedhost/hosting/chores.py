"""Runs `after_store` hooks from the database, so that no exit or failure loses an item."""

from collections.abc import Awaitable, Callable
from typing import Any

from twisted.internet.defer import CancelledError, Deferred, FirstError, gatherResults

from feedhost.hosting.process import PluginFailed
from feedhost.hosting.registry import Registry
from feedhost.hosting.services import FeedInfo
from feedhost.sdk import limits
from feedhost.store import chores, feeds, items
from feedhost.store.chores import Chore
from feedhost.store.feeds import Feed
from feedhost.store.job import Job
from feedhost.store.signals import Topic
from feedhost.store.threads import Store

LEASE = limits.DEADLINES["after_store"] + limits.DEADLINES["load"]
LONGEST_WAIT = 60.0  # A plugin may have been installed again, or the clock set.


class Chores:
    def __init__(
        self,
        reactor: Any,
        store: Store,
        plugins: Registry,
        describe: Callable[[Feed], Awaitable[FeedInfo]],
    ) -> None:
        self._reactor = reactor
        self._store = store
        self._plugins = plugins
        self._describe = describe
        self._job = Job(reactor, "plugins' work on stored items", self._step)
        self._running: list[Deferred[Chore | None]] = []
        self._stopping = False

    def start(self) -> None:
        self._store.on(Topic.ITEMS, self._job.wake)
        self._job.wake()

    async def stop(self) -> None:
        """What is under way is left due, for the next start."""
        self._stopping = True
        stopped = self._job.stop()
        for running in self._running:
            running.cancel()
        await stopped

    async def catch_up(self) -> None:
        """Do what is due and return, for a command that may have no daemon behind it."""
        while await self._step() == 0:
            pass

    async def _step(self) -> float:
        doers = self._plugins.chore_doers
        due = await self._store.read(chores.next_due, doers) if doers else None
        now: float = self._reactor.seconds()
        if due is None or due > now:
            return min(due - now, LONGEST_WAIT) if due else LONGEST_WAIT
        taken = await self._store.write(chores.take, doers, now, LEASE, limits.CHORES_AT_ONCE)
        self._running = [Deferred.fromCoroutine(self._attempt(chore)) for chore in taken]
        try:
            after = await gatherResults(self._running, consumeErrors=True)
        except FirstError as first:
            first.subFailure.raiseException()
        await self._store.write(chores.settle, list(zip(taken, after, strict=True)))
        return 0

    async def _attempt(self, chore: Chore) -> Chore | None:
        """The chore as it stands afterwards, or None if it is over."""
        try:
            if self._stopping:
                raise CancelledError
            for item in await self._store.read(items.get, [chore.item_id]):
                for feed in (await self._store.read(feeds.get, [item.feed_id])).values():
                    info = await self._describe(feed)
                    try:
                        await self._plugins.do_chore(chore.plugin, info, item)
                    except PluginFailed as error:
                        return self._put_off(chore, info, error)
        except CancelledError:
            return chore._replace(due=0)
        return None

    def _put_off(self, chore: Chore, feed: FeedInfo, error: PluginFailed) -> Chore | None:
        last = chore.failures >= len(limits.CHORE_RETRIES)
        what = "was given up" if last else "will be tried again"
        text = f"an item of {feed.name} {what}: {error}"
        self._plugins.tell_owners(chore.plugin, text, f"{what} {feed.url}")
        if last:
            return None
        wait = limits.CHORE_RETRIES[chore.failures]
        if error.retry_after:
            wait = min(error.retry_after, limits.LONGEST_RETRY_AFTER)
        return chore._replace(due=self._reactor.seconds() + wait, failures=chore.failures + 1)
