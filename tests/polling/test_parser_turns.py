import pytest
from pytest_twisted import ensureDeferred
from twisted.internet.defer import CancelledError, Deferred, gatherResults

from feedhost.net.exchange import Body
from feedhost.polling.parsed_feed import Task
from feedhost.polling.parser_turns import (
    LONG_WAIT_SECONDS,
    MOST_WORKERS,
    STUCK_SECONDS,
    ParserTurns,
)
from feedhost.polling.parsers import Parsers


class Pool:
    def __init__(self):
        self.now, self.running = 0, []
        self.turns = ParserTurns(lambda: self.now, workers=2)

    def parse(self, name, first=False):
        self.turns.add(name, first)
        self.wait(0)

    def finish(self, name):
        self.running.remove(name)
        self.turns.finish(name)
        self.wait(0)

    def wait(self, seconds):
        self.now += seconds
        self.running += iter(self.turns.take, None)


@pytest.fixture
def pool():
    return Pool()


def test_one_process_serves_until_a_document_has_waited_long(pool):
    for name in "abc":
        pool.parse(name)
    pool.wait(LONG_WAIT_SECONDS / 2)
    assert pool.running == ["a"]
    pool.wait(LONG_WAIT_SECONDS / 2)
    assert pool.running == ["a", "b"]


def test_news_goes_ahead_of_an_import_and_a_cancelled_wait_takes_no_turn(pool):
    pool.parse("a")
    pool.parse("gone", first=True)
    pool.parse("import")
    pool.parse("news", first=True)
    pool.turns.withdraw("gone")
    pool.finish("a")
    assert pool.running == ["news"]


def test_a_document_that_hangs_holds_up_no_other(pool):
    for name in ("hangs", "next", "last"):
        pool.parse(name)
    pool.wait(STUCK_SECONDS)
    assert pool.running == ["hangs", "next"]
    pool.finish("next")
    assert pool.running == ["hangs", "last"]


def test_there_is_a_most_however_many_hang(pool):
    for number in range(20):
        pool.parse(number)
    for _ in range(50):
        pool.wait(STUCK_SECONDS)
    assert len(pool.running) == MOST_WORKERS


@ensureDeferred
async def test_each_asker_gets_its_own_document_though_others_give_up_or_fail():
    from twisted.internet import reactor

    parsers, task = Parsers(reactor), Task("https://a.example/", None, frozenset())
    bodies = [Body(b"<rss><channel><title>%d</title></channel></rss>" % n) for n in range(20)]
    bodies[2].close()
    try:
        begun, waiting, broken, *rest = [
            Deferred.fromCoroutine(parsers.read(task, body)) for body in bodies
        ]
        for each in (begun, waiting):
            each.cancel()
            with pytest.raises(CancelledError):
                await each
        with pytest.raises(ValueError, match="closed file"):
            await broken
        assert [int(each.title) for each in await gatherResults(rest)] == [*range(3, 20)]
    finally:
        parsers.close()
