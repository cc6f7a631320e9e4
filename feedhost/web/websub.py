"""The callback of WebSub subscriptions, at /websub/TOKEN."""

from typing import Any
from urllib.parse import parse_qsl

from feedhost.actions.core import Core
from feedhost.actions.errors import NotFound
from feedhost.web.endpoint import Endpoint, plain
from feedhost.web.responses import Response

MAX_PUSH_BYTES = 5 * 2**20


class WebSubCallback(Endpoint):
    def __init__(self, core: Core) -> None:
        self._core = core

    def max_body(self, path: list[str]) -> int:
        return MAX_PUSH_BYTES

    async def answer(self, request: Any, path: list[str]) -> Response:
        token, is_push = "/".join(path), request.method == b"POST"
        if not (is_push or request.method == b"GET"):
            return plain(405, "A hub sends GET or POST.", {"Allow": "GET, POST"})
        try:
            return await (self._push if is_push else self._verification)(request, token)
        except NotFound as error:
            return plain(410 if is_push else 404, error)  # a hub stops pushing at a 410

    async def _verification(self, request: Any, token: str) -> Response:
        from feedhost.actions import websub  # most daemons never need it

        asked = dict(parse_qsl(request.uri.partition(b"?")[2].decode(errors="replace")))
        await websub.verify(self._core, token, asked)
        return Response(asked.get("hub.challenge", "").encode(), "text/plain")

    async def _push(self, request: Any, token: str) -> Response:
        """A bad signature gets the same answer as a good one, so that none can be guessed at."""
        from feedhost.actions import websub

        kind, signature = (
            (request.getHeader(name) or b"").decode("latin-1")
            for name in (b"content-type", b"x-hub-signature")
        )
        await websub.receive(self._core, token, request.content.read(), kind or None, signature)
        return plain(202, "Received.")
