"""Runs `after_store` hooks from the database, so that no exit or failure loses an item.

Each plugin has a queue of its own, so a slow one delays no other.
"""

import logging
from collections.abc import Awaitable, Callable

from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred

from feedhost.plugin_host.background import together
from feedhost.plugin_host.process import PluginFailed
from feedhost.plugin_host.registry import Registry
from feedhost.plugin_host.services import FeedInfo
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.store.content import feeds, items
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store
from feedhost.store.plugins import after_store_queue
from feedhost.store.plugins.after_store_queue import AfterStoreTask

log = logging.getLogger(__name__)

LEASE = limits.DEADLINES["after_store"] + limits.DEADLINES["load"]
LONGEST_WAIT = 60.0  # A plugin may have been installed again, or the clock set.


class AfterStoreQueues:
    def __init__(
        self,
        reactor: Reactor,
        store: Store,
        plugins: Registry,
        describe: Callable[[Feed], Awaitable[FeedInfo]],
    ) -> None:
        self._reactor = reactor
        self._store = store
        self._plugins = plugins
        self._describe = describe
        self._queues: dict[str, _Queue] = {}
        self._job = Job(reactor, "plugins' work on stored items", self._wake_queues)

    def start(self) -> None:
        self._store.on(Topic.ITEMS, self._job.wake)
        self._job.wake()

    async def stop(self) -> None:
        """What is under way is left due, for the next start."""
        await self._job.stop()
        await together(queue.stop() for queue in self._queues.values())

    async def catch_up(self) -> None:
        """Do what is due and return, for a command that may have no daemon behind it."""
        await together(
            self._queue(plugin).catch_up() for plugin in self._plugins.hooks.with_after_store
        )

    async def _wake_queues(self) -> float:
        for plugin in self._plugins.hooks.with_after_store:
            self._queue(plugin).job.wake()
        return LONGEST_WAIT

    def _queue(self, plugin: str) -> "_Queue":
        if plugin not in self._queues:
            self._queues[plugin] = _Queue(
                self._reactor, self._store, self._plugins, plugin, self._attempt
            )
        return self._queues[plugin]

    async def _attempt(self, task: AfterStoreTask) -> AfterStoreTask | None:
        """The task as it stands afterwards, or None if it is over."""
        for item in await self._store.read(items.get, [task.item_id]):
            for feed in (await self._store.read(feeds.get, [item.feed_id])).values():
                info = await self._describe(feed)
                try:
                    await self._plugins.hooks.after_store(task.plugin, info, item)
                except PluginFailed as error:
                    return self._postpone(task, info, error)
        return None

    def _postpone(
        self, task: AfterStoreTask, feed: FeedInfo, error: PluginFailed
    ) -> AfterStoreTask | None:
        last = task.failures >= len(limits.AFTER_STORE_RETRIES)
        code = "plugin_host.item_given_up" if last else "plugin_host.item_postponed"
        problem = Problem(code, {"feed": feed.name}, error.problem)
        self._plugins.tell_owners(task.plugin, problem, about=feed.url)
        if last:
            return None
        wait = limits.AFTER_STORE_RETRIES[task.failures]
        if error.retry_after:
            wait = min(error.retry_after, limits.LONGEST_RETRY_AFTER)
        return task._replace(due=self._reactor.seconds() + wait, failures=task.failures + 1)


class _Queue:
    """One plugin's items. A few run at once, and each that ends makes room for the next."""

    def __init__(
        self,
        reactor: Reactor,
        store: Store,
        plugins: Registry,
        plugin: str,
        attempt: Callable[[AfterStoreTask], Awaitable[AfterStoreTask | None]],
    ) -> None:
        self.job = Job(reactor, f"the {plugin} plugin's work on stored items", self._step)
        self._reactor = reactor
        self._store = store
        self._plugins = plugins
        self._plugin = plugin
        self._attempt = attempt
        self._running: dict[int, Deferred[None]] = {}  # by item
        # Each task and what became of it, until that is on disk.
        self._finished: list[tuple[AfterStoreTask, AfterStoreTask | None]] = []
        self._next_end: Deferred[None] | None = None

    async def stop(self) -> None:
        await self.job.stop()
        for running in list(self._running.values()):
            running.cancel()
        if self._finished:
            try:
                await self._store.write(after_store_queue.settle, self._finished)
            except FeedhostError as error:
                log.warning("%s will be given some items again: %s", self._plugin, error)

    async def catch_up(self) -> None:
        await self.job.stop()  # the steps are taken here, so that a failure reaches the caller
        try:
            while await self._step() == 0 or self._running or self._finished:
                if not self._finished and self._running:
                    self._next_end = Deferred()
                    await self._next_end
        finally:
            await self.stop()

    async def _step(self) -> float | None:
        plugin, busy, finished = self._plugin, list(self._running), list(self._finished)
        free = (
            limits.AFTER_STORE_AT_ONCE - len(busy)
            if plugin in self._plugins.hooks.with_after_store
            else 0
        )
        if not finished:
            due = await self._store.read(after_store_queue.next_due, plugin, busy) if free else None
            if due is None:
                return None
            if (wait := due - self._reactor.seconds()) > 0:
                return wait
        now = self._reactor.seconds()

        def exchange(conn: Connection) -> list[AfterStoreTask]:
            after_store_queue.settle(conn, finished)
            return after_store_queue.take(conn, plugin, busy, now, LEASE, free)

        taken = await self._store.write(exchange)
        del self._finished[: len(finished)]
        for task in taken:
            self._start(task)
        return 0

    def _start(self, task: AfterStoreTask) -> None:
        def ended(_: None) -> None:
            del self._running[task.item_id]
            self.job.wake()
            if self._next_end and not self._next_end.called:
                self._next_end.callback(None)

        running = self._running[task.item_id] = Deferred.fromCoroutine(self._run(task))
        running.addCallback(ended)

    async def _run(self, task: AfterStoreTask) -> None:
        try:
            after = await self._attempt(task)
        except CancelledError:
            after = task._replace(due=0)
        except Exception as error:
            after = task  # due again when its lease ends
            unexpected = not isinstance(error, FeedhostError)
            log.error("%s was not given an item: %s", self._plugin, error, exc_info=unexpected)
        self._finished.append((task, after))
