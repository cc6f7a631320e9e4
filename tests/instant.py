"""A reactor and a store without threads or real time, so that a test decides every step."""

from collections import defaultdict
from contextlib import closing

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock
from twisted.python.failure import Failure

from feedhost.config.home import Home
from feedhost.store.engine.database import Database
from feedhost.store.engine.locks import Locks
from tests.store.sample import NOW


class InstantReactor(Clock):
    """It is its own thread pool, which does the work at once."""

    def getThreadPool(self):
        return self

    def callInThreadWithCallback(self, done, work, *arguments):
        try:
            result = work(*arguments)
        except Exception:
            done(False, Failure())
        else:
            done(True, result)

    def callFromThread(self, work, *arguments):
        work(*arguments)

    def start(self, coroutine):
        running = Deferred.fromCoroutine(coroutine)
        self.advance(0)
        return running

    def finish(self, running):
        """The result of something that must need no more time."""
        outcome = []
        Deferred.fromCoroutine(_wait(running)).addBoth(outcome.append)
        self.advance(0)
        assert outcome, "it is still waiting"
        return outcome[0].raiseException() if isinstance(outcome[0], Failure) else outcome[0]


async def _wait(running):
    return await running


class InstantStore:
    def __init__(self, database):
        self.database = database
        self.callbacks = defaultdict(list)
        self.shared = False
        self.locks = Locks(None, False, None)
        self.transactions = 0

    def raise_topics(self, topics):
        for topic in topics:
            for callback in self.callbacks[topic]:
                callback()

    async def read(self, work, *arguments, **options):
        self.transactions += 1
        with self.database.read() as conn:
            return work(conn, *arguments, **options)

    async def write(self, work, *arguments):
        self.transactions += 1
        with self.database.write() as conn:
            return work(conn, *arguments)

    async def write_feeds(self, feed_ids, work, *arguments):
        return await self.write(work, *arguments)

    def on(self, topic, callback):
        self.callbacks[topic].append(callback)


@pytest.fixture
def clock():
    reactor = InstantReactor()
    reactor.advance(NOW)
    return reactor


@pytest.fixture
def store(tmp_path):
    (home := Home(tmp_path / "home")).make()
    with closing(Database(home, None)) as database:
        yield InstantStore(database)
