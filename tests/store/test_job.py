from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.problems import FeedhostError
from feedhost.store.engine.job import RETRY_SECONDS, Job


def started():
    clock, steps = Clock(), []
    job = Job(clock, "testing", lambda: steps.append(Deferred()) or steps[-1])
    job.wake()
    clock.advance(0)
    return clock, job, steps


def test_wakes_during_a_step_make_one_more():
    clock, job, steps = started()
    for _ in range(3):
        job.wake()
        clock.advance(0)
    assert len(steps) == 1
    steps[0].callback(60)
    clock.advance(0)
    steps[1].callback(60)
    clock.advance(59)
    assert len(steps) == 2
    clock.advance(1)
    assert len(steps) == 3


def test_a_failure_is_retried_at_its_own_pace_and_logged_once(caplog):
    clock, job, steps = started()
    for count in (1, 2):
        steps[-1].errback(FeedhostError("general.quoted", text="the disk is full"))
        job.wake()
        clock.advance(RETRY_SECONDS - 0.5)
        assert len(steps) == count
        clock.advance(0.5)
    assert len(steps) == 3
    assert caplog.text.count("the disk is full") == 1


def test_stopping_waits_for_the_step_and_starts_no_other():
    clock, job, steps = started()
    stopped = job.stop()
    assert not stopped.called
    steps[0].callback(0)
    job.wake()
    clock.advance(99)
    assert (stopped.called, len(steps)) == (True, 1)
