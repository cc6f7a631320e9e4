from twisted.internet.defer import Deferred

from feedhost.fair_queue import FairQueue


def hold(queue, held, name, rank, amount=1):
    async def work():
        async with queue.turn(rank, amount):
            held[name] = Deferred()
            await held[name]

    return Deferred.fromCoroutine(work())


def test_the_lowest_rank_goes_first_within_the_capacity():
    queue, held = FairQueue(16), {}
    for name, size in (("huge", 12), ("second", 12), ("small", 1), ("middling", 5)):
        hold(queue, held, name, size, size)
    assert [*held] == ["huge", "small"]
    held.pop("huge").callback(None)
    assert [*held] == ["small", "middling"]
    while held:
        held.popitem()[1].callback(None)


def test_a_cancelled_wait_takes_nothing_and_a_long_queue_does_not_nest():
    queue, held, done = FairQueue(1), {}, []

    async def instant():
        async with queue.turn(1):
            done.append(None)

    hold(queue, held, "first", 0)
    hold(queue, held, "gone", 0).addErrback(lambda failure: None).cancel()
    for _ in range(5000):
        Deferred.fromCoroutine(instant())
    held.pop("first").callback(None)
    assert (held, len(done)) == ({}, 5000)
