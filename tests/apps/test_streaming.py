from unittest.mock import Mock

import pytest
from twisted.internet.defer import Deferred
from twisted.internet.task import Clock

from feedhost.web.api.streaming import STALLED_SECONDS, JsonStream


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
