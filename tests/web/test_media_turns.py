from feedhost.web.media import turns
from tests.instant import clock  # noqa: F401


def test_waiting_files_share_one_round_and_give_up_behind_stuck_ones(clock):  # noqa: F811
    queues = turns.Turns(clock)
    loading = [queues.of("ada", False) for _ in range(turns.LOADING_FOR_EACH)]
    assert all(clock.finish(turn.wait(str(n), False)) for n, turn in enumerate(loading))
    assert clock.finish(queues.of("bob", False).wait("a", False))

    waits = [clock.start(queues.of("ada", False).wait(f"w{n}", False)) for n in range(20)]
    clock.advance(turns.ROUND_SECONDS / 9)
    assert (waits[0].called, clock.finish(waits[-1])) == (False, False)
    clock.advance(turns.STUCK_SECONDS)
    assert not clock.finish(queues.of("ada", False).wait("w0", True))

    loading[0].moved()
    last = clock.start(queues.of("ada", False).wait("w0", True))
    clock.advance(turns.STUCK_SECONDS)
    loading[0].loaded()
    assert clock.finish(last)


def test_the_public_cannot_use_up_the_turns_of_users(clock):  # noqa: F811
    queues = turns.Turns(clock)
    for visitor in range(turns.OPEN_FOR_THE_PUBLIC):
        assert clock.finish(queues.of(str(visitor), True).wait("a", False))
    late = clock.start(queues.of("late", True).wait("a", False))
    clock.advance(turns.ROUND_SECONDS)
    assert not clock.finish(late)
    assert clock.finish(queues.of("ada", False).wait("a", False))
