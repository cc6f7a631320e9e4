from types import SimpleNamespace as Bag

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


def test_lists_begin_in_the_order_of_asking():
    lists, users = Lists(), [f"user {number}" for number in range(10)]
    lists.ask(*users)
    for done, end in enumerate(lists.ends):
        assert lists.begun == users[: done + LISTS_AT_ONCE]
        end.callback(None)
    assert lists.begun == users
    assert not lists.clock.getDelayedCalls()


def test_one_users_many_lists_go_behind_anothers_but_not_for_ever():
    lists = Lists()
    lists.ask(*["ada"] * (LISTS_AT_ONCE + 1), "bob")
    lists.ends[0].callback(None)
    assert lists.begun[-1] == "bob"
    lists.clock.rightNow += 10 * LIST_SECONDS
    lists.ask("cy")
    lists.ends[1].callback(None)
    assert lists.begun[-1] == "ada"


def test_slow_and_failed_lists_give_up_their_turns_once():
    lists = Lists()
    first, *_ = lists.ask(*map(str, range(4 * LISTS_AT_ONCE)))
    lists.clock.advance(LIST_SECONDS)
    assert len(lists.begun) == 2 * LISTS_AT_ONCE
    lists.ends[0].callback(None)
    assert first.called
    assert len(lists.begun) == 2 * LISTS_AT_ONCE

    lists = Lists()
    first, *_ = lists.ask(*map(str, range(2 * LISTS_AT_ONCE)))
    first.addErrback(lambda failure: failure.trap(KeyError))
    lists.ends[0].errback(KeyError())
    assert len(lists.begun) == LISTS_AT_ONCE + 1
