"""The pages, and what they keep in memory between requests."""

from typing import Any

from klein import Klein
from twisted.internet.defer import Deferred
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound
from werkzeug.routing import IntegerConverter, RequestRedirect

from feedhost.actions.core import Core
from feedhost.actions.view_making import ViewMaker
from feedhost.store.readers.unread_counts import UnreadCounts
from feedhost.web import pages
from feedhost.web.arguments import NUMBER
from feedhost.web.context import RequestContext
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.mix_cache import MixCache
from feedhost.web.page_queue import PageQueue
from feedhost.web.responses import Response
from feedhost.web.routing import ROUTES, Route, answer, refuse_unrouted

__all__ = ["Application", "pages"]


class _Id(IntegerConverter):
    regex = NUMBER


class Application:
    def __init__(self, core: Core, media: MediaProxy, view_maker: ViewMaker) -> None:
        self._core = core
        self._media = media
        self._view_maker = view_maker
        self._unread_counts = UnreadCounts()
        self._mix_cache = MixCache(core)
        self._queue = PageQueue(core.reactor)
        router = Klein()
        router.url_map.converters["int"] = _Id
        router.url_map.merge_slashes = False
        for route in ROUTES:
            self._add(router, route)

        @router.handle_errors(HTTPException)
        def unrouted(request: Any, failure: Any) -> Any:
            return Deferred.fromCoroutine(refuse_unrouted(self._context(request), failure.value))

        self._pages = router.resource()
        self._addresses = router.url_map.bind("")

    def has_page(self, path: list[bytes]) -> bool:
        try:
            self._addresses.match("/" + b"/".join(path).decode())
        except NotFound:
            return False
        except (MethodNotAllowed, RequestRedirect):
            pass
        return True

    def resource_for(self, request: Any) -> Any:
        return self._mix_cache.ready_for(request) or self._pages

    def _context(self, request: Any) -> RequestContext:
        return RequestContext(
            request,
            self._core,
            self._unread_counts,
            self._mix_cache,
            self._queue,
            self._media,
            self._view_maker,
        )

    def _add(self, router: Klein, route: Route) -> None:
        @router.route(route.path, methods=[route.method], endpoint=f"{route.method} {route.path}")
        def endpoint(request: Any, **values: object) -> Any:
            answering = Deferred.fromCoroutine(answer(self._context(request), route, values))
            # Klein cancels what it is given when the browser leaves; a change must still finish.
            response: Deferred[Response] = Deferred()
            answering.chainDeferred(response)
            return response
