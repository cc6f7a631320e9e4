import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.polling.parser_turns import CROWDED_BYTES, MOST_WORKERS, STUCK_SECONDS, ParserTurns


class Pool:
    def __init__(self):
        self.clock, self.running = Clock(), {}
        self.turns = ParserTurns(self.clock, workers=2)

    def parse(self, name, size=1000, first=False):
        async def work():
            async with self.turns.turn(size, first):
                self.running[name] = Deferred()
                await self.running[name]

        return Deferred.fromCoroutine(work())

    def finish(self, name):
        self.running.pop(name).callback(None)


@pytest.fixture
def pool():
    yield (made := Pool())
    while made.running:
        made.finish(next(iter(made.running)))


def test_one_process_serves_until_there_is_much_to_read(pool):
    for name in "abc":
        pool.parse(name)
    assert [*pool.running] == ["a"]
    pool.parse("large", CROWDED_BYTES)
    assert [*pool.running] == ["a", "b"]


def test_news_goes_ahead_of_an_import_and_a_cancelled_wait_takes_no_turn(pool):
    pool.parse("a")
    gone = pool.parse("gone", first=True)
    pool.parse("import")
    pool.parse("news", first=True)
    gone.addErrback(lambda failure: None).cancel()
    pool.finish("a")
    assert [*pool.running] == ["news"]


def test_a_document_that_hangs_holds_up_no_other(pool):
    for name in ("hangs", "next", "last"):
        pool.parse(name)
    pool.clock.pump([STUCK_SECONDS / 4] * 5)
    assert [*pool.running] == ["hangs", "next"]
    pool.finish("next")
    assert [*pool.running] == ["hangs", "last"]


def test_there_is_a_most_however_many_hang(pool):
    for number in range(20):
        pool.parse(number)
    pool.clock.pump([STUCK_SECONDS] * 50)
    assert len(pool.running) == MOST_WORKERS
