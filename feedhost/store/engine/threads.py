"""The database as the reactor sees it: transactions run on threads, and topics call back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection
from twisted.python.threadpool import ThreadPool

from feedhost.reactor import Reactor
from feedhost.store.engine.database import Database
from feedhost.store.engine.locks import Locks
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.turns import Turns
from feedhost.threads import in_pool

P = ParamSpec("P")
T = TypeVar("T")

READERS = 3
SEARCHERS = 2


class Store:
    def __init__(self, reactor: Reactor, database: Database) -> None:
        self.database = database
        self._reactor = reactor
        self._readers = ThreadPool(0, READERS, "store-reader")
        self._searchers = ThreadPool(0, SEARCHERS, "store-searcher")
        self._search_turns = Turns()
        self._writer = ThreadPool(0, 1, "store-writer")
        self._locker = ThreadPool(0, 1, "store-locker")  # never behind a slow transaction
        self.shared = database.backend.shared
        self.locks = Locks(reactor, self.shared, partial(self._run, self._locker, database.outside))
        self._callbacks: dict[str, list[Callable[[], None]]] = defaultdict(list)
        self._stop_listening: Callable[[], None] | None = None
        database.on_commit = lambda topics: reactor.callFromThread(self._raise, topics)
        for pool in (self._readers, self._searchers, self._writer, self._locker):
            pool.start()

    async def read(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(
            self._readers, self.database.read, lambda c: work(c, *args, **kwargs)
        )

    async def search(
        self,
        askers: Sequence[str],
        work: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """A read whose cost a user decides. It has threads of its own, and askers take turns.

        `askers` go from narrow to wide, such as a person and then their room.
        """

        def run(conn: Connection) -> T:
            return work(conn, *args, **kwargs)

        return await self._search_turns.take(
            askers, partial(self._run, self._searchers, self.database.read, run)
        )

    async def write(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(
            self._writer, self.database.write, lambda c: work(c, *args, **kwargs)
        )

    async def write_feeds(
        self,
        feed_ids: Collection[int],
        work: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """A write that other daemons' may overlap. It must keep the rule of side_by_side.py."""
        return await self._run(
            self._writer, partial(self.database.write, feed_ids), lambda c: work(c, *args, **kwargs)
        )

    def on(self, topic: Topic, callback: Callable[[], None]) -> None:
        self._callbacks[topic].append(callback)

    def listen(self) -> None:
        """Hear other processes' topics as well as our own. Only a daemon does."""
        self._stop_listening = self.database.backend.listen(self._reactor, self._raise)

    def close(self) -> None:
        if self._stop_listening:
            self._stop_listening()
        for pool in (self._readers, self._searchers, self._writer, self._locker):
            pool.stop()
        self.database.close()

    async def _run(
        self,
        pool: ThreadPool,
        transaction: Callable[[], AbstractContextManager[Connection]],
        work: Callable[[Connection], T],
    ) -> T:
        def run() -> T:
            with transaction() as conn:
                return work(conn)

        return await in_pool(self._reactor, pool, run)

    def _raise(self, topics: str) -> None:
        for topic in set(topics):
            for callback in self._callbacks[topic]:
                callback()
