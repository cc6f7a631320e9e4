"""The way in for entries that were not polled: a hub's push, or what a plugin emits.

A push is small, so it is identified inside the transaction that stores it. No poll, other push or
other daemon can then come between, and nothing is stored twice or has to be tried again. Plugins'
hooks are too slow for a transaction, and are asked beforehand about what looks new by then.
"""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import NamedTuple, Protocol

from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from feedhost.plugin_host.registry import Registry
from feedhost.plugin_host.services import FeedInfo
from feedhost.polling.changes import Arrival, Changes
from feedhost.polling.deciding import describe, through_hooks
from feedhost.polling.recording import PART_WEIGHT, Recorded, record_push
from feedhost.reactor import Reactor
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.job import Job
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)

PUSH_WEIGHT = 100  # in small items: what a push costs before its entries


class Push(Protocol):
    @property
    def weight(self) -> float:
        """The time that its entries may take to store, in small items."""

    def work_out(self, conn: Connection) -> tuple[Feed, Changes] | None:
        """What it would change just now, or None if it is not wanted. This only reads."""

    def accept(self, conn: Connection, now: float) -> tuple[Feed, Changes] | None:
        """The same, in the transaction that stores it, where it also writes what is its own."""


class _Hooked(NamedTuple):
    """What the plugins made of a push."""

    arrivals: dict[int, Arrival] | None = None  # by fingerprint; None if no hook has a say
    after_store: tuple[str, ...] = ()


class _Waiting(NamedTuple):
    push: Push
    hooked: _Hooked
    done: Deferred[Recorded | None]


class _HooksNotAsked(Exception):
    """An entry has become new or changed since the hooks were asked."""


class Pusher:
    def __init__(self, reactor: Reactor, store: Store, plugins: Registry) -> None:
        self._reactor = reactor
        self._store = store
        self._plugins = plugins
        self._last: dict[Hashable, Deferred[None]] = {}  # fires once that push is in the queue
        self._waiting: deque[_Waiting] = deque()
        self._stopped = False
        self._job = Job(reactor, "storing pushes", self._step)

    async def push(self, feed: Hashable, read: Callable[[], Awaitable[Sequence[Push]]]) -> None:
        """Return once what `read` gives is on disk, after the earlier pushes to the same `feed`."""
        earlier, queued = self._last.get(feed), Deferred[None]()
        self._last[feed] = queued
        try:
            try:
                asked = [(push, await self._ask_hooks(push, _Hooked())) for push in await read()]
            finally:
                if earlier:
                    await earlier
            for part in asked[:-1]:
                await self._store_asking_again(*part)
            if not asked:
                return
            last = Deferred.fromCoroutine(self._store_asking_again(*asked[-1]))
        finally:
            if self._last[feed] is queued:
                del self._last[feed]
            self._reactor.callLater(0, queued.callback, None)  # later, or a long line would recurse
        await last

    async def push_without_hooks(self, push: Push) -> None:
        """For what a hook itself pushes, which can wait neither for hooks nor for its turn."""
        await self._queue(push, _Hooked())

    async def stop(self) -> None:
        self._stopped = True
        await self._job.stop()
        while self._waiting:
            self._waiting.popleft().done.errback(StoreError("polling.stopping"))

    async def _ask_hooks(self, push: Push, before: _Hooked) -> _Hooked:
        hooks = self._plugins.hooks
        if not (hooks.has_item_hooks or hooks.with_after_store):
            return _Hooked()

        def read(conn: Connection) -> tuple[FeedInfo, list[Arrival]] | None:
            found = push.work_out(conn)
            return found and (describe(conn, found[0]), found[1].arrivals)

        if not (found := await self._store.read(read)):
            return _Hooked({} if hooks.has_item_hooks else None)
        info, arrivals = found
        after_store = await hooks.wanting_after_store(info)
        if not hooks.has_item_hooks:
            return _Hooked(None, after_store)
        known = before.arrivals or {}
        new = [
            each for each in arrivals if each.needs_hooks and each.fresh.fingerprint not in known
        ]
        answers = await through_hooks(self._reactor, self._plugins, info, new)
        return _Hooked(known | {each.fresh.fingerprint: each for each in answers}, after_store)

    async def _store_asking_again(self, push: Push, hooked: _Hooked) -> None:
        while True:
            try:
                return await self._queue(push, hooked)
            except _HooksNotAsked:
                hooked = await self._ask_hooks(push, hooked)

    async def _queue(self, push: Push, hooked: _Hooked) -> None:
        if self._stopped:
            raise StoreError("polling.stopping")  # so that whoever pushed is told to try again
        self._waiting.append(waiting := _Waiting(push, hooked, Deferred()))
        self._job.wake()
        if (recorded := await waiting.done) and recorded.new:
            log.info("%s: %d pushed", recorded.after.shown_url, len(recorded.new))

    async def _step(self) -> float | None:
        batch, weight = [], 0.0
        while self._waiting and weight < PART_WEIGHT:
            batch.append(self._waiting.popleft())
            weight += PUSH_WEIGHT + batch[-1].push.weight
        if batch:
            await self._write_all(batch)
        return 0 if self._waiting else None

    async def _write_all(self, batch: list[_Waiting]) -> None:
        try:
            results = await self._store.write(self._write, batch)
        except Exception as error:
            failure = Failure(error)
            for each in batch:
                if len(batch) == 1 or isinstance(error, StoreError):
                    each.done.errback(failure)
                else:  # so that one push's fault is not the others'
                    await self._write_all([each])
        else:
            for each, result in zip(batch, results, strict=True):
                each.done.callback(result)

    def _write(self, conn: Connection, batch: list[_Waiting]) -> list[Recorded | None]:
        now = self._reactor.seconds()
        return [_record(conn, push, hooked, now) for push, hooked, _ in batch]


def _record(conn: Connection, push: Push, hooked: _Hooked, now: float) -> Recorded | None:
    if not (found := push.accept(conn, now)):
        return None
    feed, changes = found
    if (answers := hooked.arrivals) is not None:
        changes = replace(changes, arrivals=[_answered(each, answers) for each in changes.arrivals])
    return record_push(conn, feed, changes, hooked.after_store, now)


def _answered(arrival: Arrival, answers: dict[int, Arrival]) -> Arrival:
    if not arrival.needs_hooks:
        return arrival
    if not (answer := answers.get(arrival.fresh.fingerprint)):
        raise _HooksNotAsked
    return replace(arrival, fresh=answer.fresh, revised=answer.revised, dropped=answer.dropped)
