"""Addresses that machines call, which are answered without loading the pages."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from twisted.internet.defer import CancelledError, Deferred
from twisted.web.resource import Resource
from twisted.web.server import NOT_DONE_YET

from feedhost.problems import FeedhostError
from feedhost.store.engine.database import StoreError
from feedhost.web.responses import Response

log = logging.getLogger(__name__)


class Endpoint(ABC):
    """Has all paths with one first segment. `path` is the segments that follow it."""

    @abstractmethod
    def max_body(self, path: list[str]) -> int:
        """In bytes. Asked before any of the body is read."""

    @abstractmethod
    async def answer(self, request: Any, path: list[str]) -> Response | None:
        """None if it has written the answer itself. Runs to its end even if the client leaves."""


class LazyEndpoint(Endpoint):
    """Stands for one that `get` makes at first use, and gives it paths with their first segment."""

    def __init__(self, first: str, get: Callable[[], Endpoint]) -> None:
        self._first = first
        self._get = get

    def max_body(self, path: list[str]) -> int:
        return self._get().max_body([self._first, *path])

    async def answer(self, request: Any, path: list[str]) -> Response | None:
        return await self._get().answer(request, [self._first, *path])


def plain(status: int, text: object, headers: dict[str, str] | None = None) -> Response:
    return Response(f"{text}\n".encode(), "text/plain", status, headers)


class Answering(Resource):
    isLeaf = True

    def __init__(self, endpoint: Endpoint, path: list[str]) -> None:
        Resource.__init__(self)
        self._endpoint = endpoint
        self._path = path

    def render(self, request: Any) -> int:
        gone: list[object] = []
        request.notifyFinish().addErrback(gone.append)
        Deferred.fromCoroutine(self._respond(request, gone))
        return NOT_DONE_YET

    async def _respond(self, request: Any, gone: list[object]) -> None:
        try:
            response = await self._endpoint.answer(request, self._path)
        except (StoreError, CancelledError):
            response = plain(503, "Not just now. Try again.", {"Retry-After": "5"})
        except FeedhostError as error:
            response = plain(400, error)
        except Exception:
            log.exception("a request to %s failed unexpectedly", type(self._endpoint).__name__)
            response = plain(500, "That failed. The log has the details.")
        if response and not gone and not request.startedWriting:
            request.render(response)
