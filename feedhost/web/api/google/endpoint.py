"""Logs an app in, and finds who answers its request."""

import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from feedhost.actions.accounts import Throttled
from feedhost.actions.app_tokens import WrongToken
from feedhost.actions.errors import NotFound
from feedhost.polling.parsers import WorkerFailed
from feedhost.problems import FeedhostError
from feedhost.web.api.base import Api, Call, json_response
from feedhost.web.api.google import items, marks, subscriptions
from feedhost.web.api.google.form import Form
from feedhost.web.arguments import MAX_FORM_BYTES, MAX_UPLOAD_BYTES
from feedhost.web.endpoint import plain
from feedhost.web.responses import Response

Handler = Callable[[Call, Form], Awaitable[Response | None]]
_InTurn = Callable[[Callable[[], Form]], Awaitable[Form]]

FRESHRSS = ["api", "greader.php"]  # which apps add to the address of a FreshRSS account
_LOGIN = "accounts/ClientLogin"
_API = "reader/api/0/"
_IMPORT = f"{_API}subscription/import"
_NOT_JSON = ("reader/atom", _IMPORT, f"{_API}subscription/export")
_AUTHORIZATION = re.compile(r'GoogleLogin\s+auth="?([^"]*)"?', re.IGNORECASE)
_BAD_TOKEN = {
    "WWW-Authenticate": "GoogleLogin",
    "Google-Bad-Token": "true",
    "X-Reader-Google-Bad-Token": "true",
}
_PARSED_AT_ONCE = 2**15  # bytes of a form; a larger one is left to a thread


class GoogleReaderApi(Api):
    tells_changes = False

    def max_body(self, path: list[str]) -> int:
        return MAX_FORM_BYTES if _address(path) == _LOGIN else MAX_UPLOAD_BYTES

    async def answer(self, request: Any, path: list[str]) -> Response | None:
        address, as_freshrss = _address(path), path[:2] == FRESHRSS
        if request.method not in (b"GET", b"POST"):
            return plain(405, "This API takes GET and POST.", {"Allow": "GET, POST"})
        if as_freshrss and not address:
            return plain(200, "OK")
        try:
            if address == _LOGIN:
                return await self._client_login(request, await self._form(request, address))
            handler = _handler(address, as_freshrss)
            if token := _token_in_header(request):  # so that a stranger's form holds up no user's
                call = await self.log_in(request, None, token)
                form = await self._form(request, address, call.in_turn)
            else:
                form = await self._form(request, address)
                call = await self.log_in(request, None, _token_in(request, form))
            if form.get("output") not in ("", "json") and not address.startswith(_NOT_JSON):
                raise FeedhostError("apps.bad_choice", name="output", choices="json")
            return await handler(call, form)
        except WrongToken as error:
            text = f"Error=BadAuthentication\nInfo={error}" if address == _LOGIN else error
            return plain(401, text, _BAD_TOKEN)
        except Throttled as error:
            return plain(429, error)
        except WorkerFailed as error:
            return plain(503, error, {"Retry-After": "5"})
        except NotFound as error:
            return plain(404, error)

    async def _form(self, request: Any, address: str, in_turn: _InTurn | None = None) -> Form:
        body = b"" if address == _IMPORT else request.content.read()
        parse = partial(Form, request.uri.partition(b"?")[2], body)
        in_turn = in_turn or partial(self.queue.render, "strangers")
        return await in_turn(parse) if len(body) > _PARSED_AT_ONCE else parse()

    async def _client_login(self, request: Any, form: Form) -> Response:
        """The app token itself is what the app is given to send from now on."""
        token = form.get("Passwd").strip()
        await self.log_in(request, form.get("Email"), token)
        values = {"SID": token, "LSID": token, "Auth": token}
        if form.get("output") == "json":
            return json_response(values)
        return plain(200, "\n".join(f"{name}={value}" for name, value in values.items()))


def _address(path: list[str]) -> str:
    address = "/".join(path[2:] if path[:2] == FRESHRSS else path).lstrip("/")
    # If the site itself is at /reader, that may have been taken off twice: by a proxy, and by us.
    return f"reader/{address}" if address.startswith(("api/0/", "atom/")) else address


def _token_in(request: Any, form: Form) -> str:
    """No cookie opens this API, so `T` guards against nothing, and apps send anything in it.

    It counts only where it is all that a POST has, which Miniflux allows.
    """
    return _token_in_header(request) or (form.get("T") if request.method == b"POST" else "")


def _token_in_header(request: Any) -> str:
    header = (request.getHeader(b"authorization") or b"").decode(errors="replace")
    return found[1] if (found := _AUTHORIZATION.match(header)) else ""


async def _token(call: Call, form: Form) -> Response:
    return Response(_token_in(call.request, form).encode(), "text/plain")


async def _user_info(call: Call, form: Form) -> Response:
    number, name = str(call.user.id), call.user.name
    return json_response(
        {"userId": number, "userName": name, "userProfileId": number, "userEmail": name}
    )


_HANDLERS: dict[str, Handler] = {
    "token": _token,
    "user-info": _user_info,
    "subscription/list": subscriptions.list_feeds,
    "subscription/edit": subscriptions.edit,
    "subscription/quickadd": subscriptions.quick_add,
    "subscription/import": subscriptions.import_list,
    "subscription/export": subscriptions.export_list,
    "tag/list": subscriptions.list_folders,
    "rename-tag": subscriptions.rename_folder,
    "disable-tag": subscriptions.remove_folders,
    "unread-count": marks.unread_counts,
    "edit-tag": marks.mark_items,
    "mark-all-as-read": marks.mark_all_read,
    "stream/items/ids": items.list_ids,
}
_WITH_STREAM = re.compile(f"(?:{_API}stream/(contents)|reader/atom)(?:/(.*))?", re.DOTALL)


def _handler(address: str, as_freshrss: bool) -> Handler:
    if found := _WITH_STREAM.fullmatch(address):
        if found[1]:
            return partial(items.stream_contents, stream=found[2], as_freshrss=as_freshrss)
        return partial(items.atom, stream=found[2])
    name = address.removeprefix(_API).rstrip("/") if address.startswith(_API) else ""
    if name == "stream/items/contents":
        return partial(items.contents, as_freshrss=as_freshrss)
    if name not in _HANDLERS:
        raise NotFound("google_reader.no_such_call")
    return _HANDLERS[name]
