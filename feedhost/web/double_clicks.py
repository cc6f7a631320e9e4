"""Gives the second half of a double click the answer of the first, which the browser dropped."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from feedhost.web.arguments import MAX_FORM_BYTES
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response

REMEMBERED_SECONDS = 10


class _Answer(NamedTuple):
    response: Response
    cookies: list[bytes]
    tokens: tuple[str, str]  # the browser's, before and after


_answers: dict[bytes, _Answer] = {}


async def once(context: RequestContext, answer: Callable[[], Awaitable[Response]]) -> Response:
    """Two forms are one if all their fields are, which include when their page was shown."""
    request, token = context.request, context.token
    if context.header("x-requested-with") or "multipart" in context.header("content-type"):
        return await answer()
    key = hashlib.sha256(request.uri + b" " + request.content.read(MAX_FORM_BYTES)).digest()
    request.content.seek(0)
    async with context.queue.turns[f"form {key.hex()}"]:
        if (first := _answers.get(key)) and token in first.tokens:
            request.cookies.extend(first.cookies)
            return first.response
        response = await answer()
        if response.status < 400 and (context.field("shown") or context.token != token):
            _answers[key] = _Answer(response, list(request.cookies), (token, context.token))
            context.core.reactor.callLater(REMEMBERED_SECONDS, _answers.pop, key, None)
        return response
