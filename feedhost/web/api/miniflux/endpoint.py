"""Logs an app in, finds the handler, and words errors as Miniflux does."""

import logging
from base64 import b64decode
from typing import Any

from feedhost.actions.accounts import THROTTLE_SECONDS, Throttled
from feedhost.actions.app_tokens import WrongToken
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.polling.parsers import WorkerFailed
from feedhost.problems import FeedhostError
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.turns import TooManyWaiting
from feedhost.web.api.base import Api, json_response
from feedhost.web.api.miniflux import account, categories, enclosures, entries, feeds, routing
from feedhost.web.api.miniflux.inputs import Parameters
from feedhost.web.arguments import MAX_UPLOAD_BYTES
from feedhost.web.responses import Response

__all__ = ["MinifluxApi", "account", "categories", "enclosures", "entries", "feeds"]

log = logging.getLogger(__name__)

# Some clients are web pages. No cookie opens the API, so another site gains nothing by this.
_FOR_ANY_SITE = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE, OPTIONS",
    "Access-Control-Allow-Headers": "X-Auth-Token, Authorization, Content-Type, Accept",
}
_STATUSES = {WrongToken: 401, Forbidden: 403, NotFound: 404, Throttled: 429, TooManyWaiting: 429}


class MinifluxApi(Api):
    tells_changes = True

    def max_body(self, path: list[str]) -> int:
        return MAX_UPLOAD_BYTES

    async def answer(self, request: Any, path: list[str]) -> Response | None:
        for name, value in _FOR_ANY_SITE.items():
            request.setHeader(name, value)
        if request.method == b"OPTIONS":
            return Response(status=204, headers={"Access-Control-Max-Age": "3600"})
        try:
            call = await self.log_in(request, *_credentials(request))
            route, ids = routing.find(request.method.decode(), path[1:])
            Parameters(call).allow_only(route.parameters)
            return await route.handler(call, *ids)
        except StoreError as error:
            log.warning("an app's request failed: %s", error)
            return _refusal(503, "the database does not answer", {"Retry-After": "5"})
        except WorkerFailed as error:
            return _refusal(503, error, {"Retry-After": "5"})
        except FeedhostError as error:
            status = next(
                (code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400
            )
            if isinstance(error, Throttled):
                return _refusal(status, error, {"Retry-After": str(THROTTLE_SECONDS)})
            asking = {"WWW-Authenticate": 'Basic realm="feedhost"'} if status == 401 else None
            return _refusal(status, error, asking)


def _credentials(request: Any) -> tuple[str | None, str]:
    if token := request.getHeader(b"x-auth-token"):
        return None, token.decode(errors="replace")
    scheme, _, encoded = (request.getHeader(b"authorization") or b"").partition(b" ")
    try:
        name, _, token = b64decode(encoded).decode().partition(":")
    except ValueError:
        name = token = ""
    if scheme.lower() != b"basic" or not token:  # which is no guess, and so is not counted
        raise WrongToken("apps.no_token")
    return name, token


def _refusal(status: int, text: object, headers: dict[str, str] | None) -> Response:
    return json_response({"error_message": str(text)}, status, headers)
