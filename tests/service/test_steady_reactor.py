import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from twisted.internet.error import AlreadyCalled, AlreadyCancelled

from feedhost.service.steady_reactor import SteadyLoop, SteadyReactor


class FakeLoop(SteadyLoop):
    now = 0.0

    def time(self):
        return self.now

    def advance(self, seconds):
        self.now += seconds
        self.stop()
        with ThreadPoolExecutor(1) as thread:  # pytest-twisted's own loop runs on this one
            thread.submit(self.run_forever).result()


@pytest.fixture
def reactor():
    with closing(FakeLoop()) as loop:
        made = SteadyReactor(loop)
        yield made
        made.waker.connectionLost(None)


@pytest.mark.parametrize("jump", [-3e8, 3e8])
def test_a_timer_keeps_its_remaining_time_when_the_date_is_set(reactor, jump):
    calls = []
    timer = reactor.callLater(60, calls.append, "minute")
    reactor.callLater(0, calls.append, "now")
    date = time.time() + jump
    reactor.seconds = lambda: date
    reactor.loop.advance(59)
    assert (calls, timer.getTime()) == (["now"], date + 1)
    reactor.loop.advance(1)
    assert calls == ["now", "minute"]


def test_timers_can_be_moved_and_cancelled_as_twisteds_can(reactor):
    calls = []
    sooner, later, never = (reactor.callLater(10, calls.append, n) for n in range(3))
    sooner.reset(5), later.delay(5), never.cancel()
    assert set(reactor.getDelayedCalls()) == {sooner, later}
    for expected in ([0], [0], [0, 1]):
        reactor.loop.advance(5)
        assert calls == expected
    assert not (reactor.getDelayedCalls() or sooner.active() or never.active())
    with pytest.raises(AlreadyCalled):
        sooner.cancel()
    with pytest.raises(AlreadyCancelled):
        never.reset(1)
