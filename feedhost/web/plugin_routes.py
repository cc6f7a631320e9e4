"""/plugin/NAME/...: hands a request to a plugin's route, and keeps its answer from the reader.

The answer is sandboxed, so a browser gives it an origin of its own, and sends no cookie with its
forms. They carry a token instead, which stands for the user on that plugin's routes alone.
"""

import math
import time
from collections import Counter
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlencode

from feedhost.actions.core import Core
from feedhost.chat.pacing import Pace
from feedhost.plugin_host.conversion import WebAnswer
from feedhost.plugin_host.process import PluginDeclined, PluginFailed
from feedhost.sdk.declarations import Hook
from feedhost.sdk.web import TOKEN, WebRequest
from feedhost.store.readers import users
from feedhost.store.readers.users import User
from feedhost.web.addresses import client_of, path_prefix, session_cookie
from feedhost.web.arguments import MAX_FORM_BYTES, arguments
from feedhost.web.endpoint import Endpoint, plain
from feedhost.web.responses import Response

RATE, BURST = 50, 300  # requests a second and at once, from one address to one plugin
REQUEST_BYTES = 64 * 2**10  # count as one more request
MOST_WAITING = 1000  # requests that one plugin has yet to answer, counted in the same way
_REMEMBERED = 4096  # addresses
_SANDBOX = "sandbox allow-scripts allow-forms allow-popups allow-downloads; frame-ancestors 'none'"
_WITHHELD = ("cookie", "proxy-authorization", "referer")  # a page's address may hold a token


class PluginRoutes(Endpoint):
    def __init__(self, core: Core) -> None:
        self._core = core
        self._pace_of = lru_cache(_REMEMBERED)(lambda plugin, client: Pace(RATE, BURST))
        self._waiting: Counter[str] = Counter()

    def max_body(self, path: list[str]) -> int:
        return max((hook.max_body for hook in self._routes(path)), default=MAX_FORM_BYTES)

    async def answer(self, request: Any, path: list[str]) -> Response:
        if not (routes := self._routes(path)):
            return plain(404, "No plugin has this route.")
        method = "GET" if request.method == b"HEAD" else request.method.decode()
        if not (hook := next((each for each in routes if method in each.methods), None)):
            allowed = ", ".join(sorted({each for hook in routes for each in hook.methods}))
            return plain(405, f"This route takes {allowed}.", {"Allow": allowed})
        plugin, size = path[0], request.content.seek(0, 2)
        if size > hook.max_body:
            return plain(413, f"This route takes at most {hook.max_body} bytes.")
        cost, now = 1 + size // REQUEST_BYTES, time.monotonic()
        pace = self._pace_of(plugin, client_of(request, self._core.config))
        if pace.ready_at > now:
            return _later(429, "Too many requests.", pace.ready_at - now)
        pace.spend(now, cost)
        if self._waiting[plugin] + cost > MOST_WAITING:
            return _later(503, "The plugin is busy.", 1)
        self._waiting[plugin] += cost
        try:
            return await self._pass_on(request, method, path, hook)
        except PluginFailed as error:
            if error.retry_after:
                return _later(503, error, error.retry_after)
            return plain(400 if isinstance(error, PluginDeclined) else 500, error)
        finally:
            self._waiting -= Counter({plugin: cost})  # which keeps no zeros

    def _routes(self, path: list[str]) -> list[Hook]:
        return self._core.plugins.hooks.routes(path[0], _below(path)) if path and path[0] else []

    async def _pass_on(self, request: Any, method: str, path: list[str], hook: Hook) -> Response:
        plugin, query, prefix = path[0], arguments(request), path_prefix(self._core.config)
        request.content.seek(0)
        body = request.content.read()  # now, since it is closed if the client leaves
        headers = {
            name: b", ".join(values).decode(errors="replace")
            for raw, values in request.requestHeaders.getAllRawHeaders()
            # On a route for users, Authorization can only be their password for a proxy.
            if (name := raw.decode().lower()) not in _WITHHELD + ("authorization",) * hook.for_users
        }
        offered, user, token = query.pop(TOKEN, ""), None, ""
        if hook.for_users:
            user, token = await self._identify(request, plugin, offered, method)
            if not user and (offered or method != "GET"):
                return plain(403, "Log in, and open the plugin's page again.")
            if not user:
                here = quote(f"/plugin/{'/'.join(path)}") + f"?{urlencode(query)}" * bool(query)
                login = f"{prefix}/login?{urlencode({'next': here})}"
                return Response(status=303, headers={"Location": login})
        asked = WebRequest(
            *(method, _below(path), query, headers, body),
            user=user.name if user else None,
            admin=bool(user and user.admin),
            root=f"{prefix}/plugin/{plugin}",
            token=token,
        )
        answer = await self._core.plugins.hooks.answer_request(plugin, hook, asked)
        return _sandboxed(answer, for_own_scripts=bool(user and offered))

    async def _identify(
        self, request: Any, plugin: str, offered: str, method: str
    ) -> tuple[User | None, str]:
        """A cookie is enough to read. Any other site could make a browser send it."""
        store, now = self._core.store, self._core.now()
        if offered:
            return await store.read(users.of_scoped_token, offered, plugin, now), offered
        cookie = request.getCookie(session_cookie(request, self._core.config).encode())
        if method == "GET" and cookie:
            session = cookie.decode(errors="replace")
            if user := await store.read(users.of_session, session, now):
                return user, users.scoped_token(user, session, plugin)
        return None, ""


def _below(path: list[str]) -> str:
    return "/" + "/".join(path[1:])


def _later(status: int, text: object, seconds: float) -> Response:
    return plain(status, text, {"Retry-After": str(math.ceil(min(seconds, 86400)))})


def _sandboxed(answer: WebAnswer, for_own_scripts: bool) -> Response:
    headers = {name.title(): value for name, value in answer.headers.items()}
    headers |= {"Content-Type": answer.content_type, "Content-Security-Policy": _SANDBOX}
    if for_own_scripts:  # no cookie played a part
        headers["Access-Control-Allow-Origin"] = "null"
    return Response(answer.body, status=answer.status, headers=headers)
