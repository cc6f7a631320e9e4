"""Which handler answers a path, who may ask it, and the status that each error gets."""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from urllib.parse import urlencode

from twisted.internet.defer import CancelledError
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from feedhost.actions.accounts import Throttled
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.language import N_, _, speaking
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.turns import TooManyWaiting
from feedhost.web.context import RequestContext
from feedhost.web.double_clicks import once
from feedhost.web.responses import Response

log = logging.getLogger(__name__)

Handler = Callable[..., Awaitable[Response]]

NO_PAGE = Problem("web.no_page")
_TITLES = {
    400: N_("Bad request"),
    403: N_("Forbidden"),
    404: N_("Not found"),
    405: N_("Method not allowed"),
    413: N_("Request entity too large"),
    429: N_("Too many requests"),
}
_STATUSES = {NotFound: 404, Forbidden: 403, TooManyWaiting: 429, Throttled: 429}


class Who(IntEnum):
    ANYONE = 0
    USERS = 1
    ADMINS = 2


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    who: Who
    handler: Handler
    page: str  # where a browser is sent that asks for the address of a form


ROUTES: list[Route] = []


def get(*paths: str, who: Who = Who.USERS) -> Callable[[Handler], Handler]:
    return _route("GET", paths, who)


def post(*paths: str, who: Who = Who.USERS, page: str = "/") -> Callable[[Handler], Handler]:
    """The handler is called only with a form that came from one of our pages."""
    return _route("POST", paths, who, page)


def _route(
    method: str, paths: tuple[str, ...], who: Who, page: str = "/"
) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        ROUTES.extend(Route(method, path, who, handler, page) for path in paths)
        return handler

    return add


async def answer(context: RequestContext, route: Route, values: dict[str, object]) -> Response:
    answering = partial(_answer, context, route, values)
    return await (once(context, answering) if route.method == "POST" else answering())


async def _answer(context: RequestContext, route: Route, values: dict[str, object]) -> Response:
    try:
        if "%00" in context.path:
            raise FeedhostError("web.nul_in_address")
        await context.identify()
        with speaking(context.language):
            return await _handle(context, route, values)
    except (HTTPException, FeedhostError) as error:
        return await refuse(context, error)
    except CancelledError:
        return Response(status=503)
    except Exception:
        log.exception("the page %s failed unexpectedly", route.handler.__name__)
        text = Problem("web.fault")
        return await context.render("error.html", 500, title=N_("Something broke"), text=text)


async def _handle(context: RequestContext, route: Route, values: dict[str, object]) -> Response:
    posted = route.method == "POST"
    if route.who > Who.ANYONE and not context.someone:
        if context.header("x-requested-with"):
            raise Forbidden("web.logged_out")
        wanted = "/" if posted else context.here
        return context.redirect("/login" + (f"?{urlencode({'next': wanted})}" * (wanted != "/")))
    if route.who == Who.ADMINS and not context.user.admin:
        raise Forbidden("web.admins_only")
    if posted:
        try:
            await context.read_form()
        except Forbidden:
            if route.who > Who.ANYONE or not context.someone:
                raise
            # A form for logging in, from a tab that was opened before another one logged in.
            notice = _("You are logged in already, as {name}.").format(name=context.user.name)
            return context.redirect(context.args.get("next", "/"), notice)
    return await route.handler(context, **values)


async def refuse_unrouted(context: RequestContext, error: HTTPException) -> Response:
    with suppress(StoreError):  # who it is matters only for the language
        await context.identify()
    return await refuse(context, error)


async def refuse(context: RequestContext, error: HTTPException | FeedhostError) -> Response:
    if isinstance(error, MethodNotAllowed) and context.request.method == b"GET":
        # A refused form is shown at the address that it was sent to, which may then be reloaded.
        return context.redirect(next((r.page for r in ROUTES if r.path == context.path), "/"))
    if isinstance(error, StoreError):
        log.warning("a page failed: %s", error)
        text = Problem("web.database_failed")
        return await context.render("error.html", 503, title=N_("Not just now"), text=text)
    if isinstance(error, HTTPException):
        status = error.code or 400
        text = (
            NO_PAGE
            if status == 404
            else Problem("requests.too_large" if status == 413 else "requests.not_understood")
        )
    else:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
        text = error.problem
    title = _TITLES.get(status, _TITLES[400])
    return await context.render("error.html", status, title=title, text=text)
