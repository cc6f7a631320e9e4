from io import BytesIO
from unittest.mock import Mock

from twisted.internet.error import ConnectionDone
from twisted.python.failure import Failure

from feedhost.web.server import LimitedRequest


def test_a_body_can_be_read_after_its_sender_has_left():
    request = LimitedRequest(Mock())
    request.content = BytesIO(b"title=News")
    request.connectionLost(Failure(ConnectionDone()))
    assert (request.channel, request.content.read()) == (None, b"title=News")
