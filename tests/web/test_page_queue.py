from itertools import islice
from types import SimpleNamespace as Bag

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.web.page_queue import LIST_SECONDS, LISTS_AT_ONCE, PageQueue


def test_one_users_many_pages_leave_room_for_anothers():
    started = []
    pool = Bag(callInThreadWithCallback=lambda done, work: started.append((work(), done)))
    queue = PageQueue(Bag(getThreadPool=lambda: pool, callFromThread=lambda f, *args: f(*args)))
    for user in ["ada"] * 10 + ["bob"]:
        Deferred.fromCoroutine(queue.render(user, lambda user=user: user))
    assert [user for user, _ in started] == ["ada", "bob"]
    started[0][1](True, None)
    assert [user for user, _ in started] == ["ada", "bob", "ada"]
    for _, done in islice(started, 1, None):
        done(True, None)
    assert len(started) == 11


class Lists:
    def __init__(self):
        self.clock, self.begun, self.ends = Clock(), [], []
        self._queue = PageQueue(self.clock)

    def ask(self, *users):
        return [Deferred.fromCoroutine(self._make(user)) for user in users]

    async def _make(self, user):
        async with self._queue.list_turn(user):
            self.begun.append(user)
            self.ends.append(end := Deferred())
            await end


@pytest.fixture
def lists():
    yield (lists := Lists())
    for end in lists.ends:  # or collecting one would start another, during a later test
        if not end.called:
            end.callback(None)


def test_lists_begin_in_the_order_of_asking(lists):
    users = [f"user {number}" for number in range(10)]
    lists.ask(*users)
    for done, end in enumerate(lists.ends):
        assert lists.begun == users[: done + LISTS_AT_ONCE]
        end.callback(None)
    assert lists.begun == users
    assert not lists.clock.getDelayedCalls()


def test_one_users_many_lists_go_behind_anothers_but_not_for_ever(lists):
    lists.ask(*["ada"] * (LISTS_AT_ONCE + 1), "bob")
    lists.ends[0].callback(None)
    assert lists.begun[-1] == "bob"
    lists.clock.rightNow += 10 * LIST_SECONDS
    lists.ask("cy")
    lists.ends[1].callback(None)
    assert lists.begun[-1] == "ada"


def test_slow_lists_give_up_their_turns_once(lists):
    first, *_ = lists.ask(*map(str, range(4 * LISTS_AT_ONCE)))
    lists.clock.advance(LIST_SECONDS)
    assert len(lists.begun) == 2 * LISTS_AT_ONCE
    lists.ends[0].callback(None)
    assert first.called
    assert len(lists.begun) == 2 * LISTS_AT_ONCE


def test_a_list_that_fails_gives_up_its_turn(lists):
    first, *_ = lists.ask(*map(str, range(2 * LISTS_AT_ONCE)))
    first.addErrback(lambda failure: failure.trap(KeyError))
    lists.ends[0].errback(KeyError())
    assert len(lists.begun) == LISTS_AT_ONCE + 1
