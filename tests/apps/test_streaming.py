from unittest.mock import AsyncMock, Mock

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.web.api.base import LONG_ANSWERS, Call
from feedhost.web.api.streaming import STALLED_SECONDS, JsonStream
from feedhost.web.page_queue import NamedSemaphores


@pytest.mark.parametrize("reads", [True, False])
def test_only_an_app_that_stops_reading_is_dropped(reads):
    clock, request = Clock(), Mock(getHeader=lambda name: None)
    stream = JsonStream(clock, request, b"[", b"]")
    stream.pauseProducing()
    Deferred.fromCoroutine(stream.is_wanted())
    clock.advance(STALLED_SECONDS - 1)
    if reads:
        stream.resumeProducing()
    clock.advance(1)
    assert request.transport.abortConnection.called != reads


def test_answers_that_are_not_read_hold_up_only_their_users_long_ones():
    api, stalled = Mock(long_answers=NamedSemaphores(LONG_ANSWERS)), []
    api.sanitiser.html = AsyncMock(return_value=["html"])
    api.new_tokens.first_sync_for.return_value = None

    def ask(user, count):
        def stall(part):
            stalled.append((user, count, waiting := Deferred()))
            return waiting

        call = Call(api, Mock(), Mock(user=Mock(id=user)))
        call.load = AsyncMock(return_value=([Mock()], count))
        Deferred.fromCoroutine(call.for_each_part(range(count), stall))

    for user, count in [("ada", 1000)] * (LONG_ANSWERS + 2) + [("ada", 1), ("bob", 1000)]:
        ask(user, count)
    stalled[0][2].callback(False)
    after_the_first = [(user, count) for user, count, _ in stalled[LONG_ANSWERS:]]
    assert after_the_first == [("ada", 1), ("bob", 1000), ("ada", 1000)]
