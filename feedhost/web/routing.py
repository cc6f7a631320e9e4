"""Which handler answers a path, who may ask it, and the status that each error gets."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import IntEnum
from http import HTTPStatus
from urllib.parse import urlencode

from twisted.internet.defer import CancelledError
from werkzeug.exceptions import HTTPException

from feedhost.actions.accounts import Throttled
from feedhost.actions.errors import Forbidden, NotFound
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.turns import TooManyWaiting
from feedhost.web.context import RequestContext
from feedhost.web.responses import Response

log = logging.getLogger(__name__)

Handler = Callable[..., Awaitable[Response]]

NO_PAGE = Problem("web.no_page")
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


ROUTES: list[Route] = []


def get(*paths: str, who: Who = Who.USERS) -> Callable[[Handler], Handler]:
    return _route("GET", paths, who)


def post(*paths: str, who: Who = Who.USERS) -> Callable[[Handler], Handler]:
    """The handler is called only with a form that came from one of our pages."""
    return _route("POST", paths, who)


def _route(method: str, paths: tuple[str, ...], who: Who) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        ROUTES.extend(Route(method, path, who, handler) for path in paths)
        return handler

    return add


async def answer(context: RequestContext, route: Route, values: dict[str, object]) -> Response:
    posted = context.request.method == b"POST"
    try:
        if "%00" in context.path:
            raise FeedhostError("web.nul_in_address")
        await context.identify()
        if route.who > Who.ANYONE and not context.someone:
            if context.header("x-requested-with"):
                raise Forbidden("web.logged_out")
            wanted = "/" if posted else context.here
            return context.redirect(
                "/login" + (f"?{urlencode({'next': wanted})}" * (wanted != "/"))
            )
        if route.who == Who.ADMINS and not context.user.admin:
            raise Forbidden("web.admins_only")
        if posted:
            await context.read_form()
        return await route.handler(context, **values)
    except (HTTPException, FeedhostError) as error:
        return await refuse(context, error)
    except CancelledError:
        return Response(status=503)
    except Exception:
        log.exception("the page %s failed unexpectedly", route.handler.__name__)
        text = Problem("web.fault")
        return await context.render("error.html", 500, title="Something broke", text=text)


async def refuse(context: RequestContext, error: HTTPException | FeedhostError) -> Response:
    if isinstance(error, StoreError):
        log.warning("a page failed: %s", error)
        text = Problem("web.database_failed")
        return await context.render("error.html", 503, title="Not just now", text=text)
    if isinstance(error, HTTPException):
        status = error.code or 400
        text = NO_PAGE if status == 404 else Problem.quoting(error.description or "")
    else:
        status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 400)
        text = error.problem
    title = HTTPStatus(status).phrase.capitalize()
    return await context.render("error.html", status, title=title, text=text)
