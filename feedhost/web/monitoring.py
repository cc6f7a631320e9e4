"""/healthz and /metrics, which machines read without logging in."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select
from twisted.internet.defer import CancelledError, Deferred, TimeoutError
from twisted.web.server import Request

from feedhost.actions.core import Core
from feedhost.config.duration import MINUTE
from feedhost.problems import FeedhostError
from feedhost.store.content.feeds import ASKED_AND_TAKEN
from feedhost.store.schema.feeds import feeds, holds
from feedhost.web.endpoint import Endpoint, plain
from feedhost.web.responses import Response

if TYPE_CHECKING:
    from feedhost.web.metrics import Metrics

log = logging.getLogger(__name__)

DATABASE_SECONDS = 5
STUCK_SECONDS = 5 * MINUTE  # longer than any one fetch and parse may take
NO_DATABASE = "the database does not answer"
NO_POLLING = "polling is stuck"


class Monitoring:
    """Make one for the daemon's life, since it holds the counters."""

    def __init__(self, core: Core) -> None:
        self.endpoints = {b"healthz": _Monitor(self._health), b"metrics": _Monitor(self._scrape)}
        self._core = core
        self._starting = core.reactor.callLater(STUCK_SECONDS, lambda: None)
        self._askers: list[Deferred[str | None]] = []
        self._probing = False
        self._metrics: Metrics | None = None
        self._metrics_if_on()

    async def _health(self, request: Request) -> tuple[int, str]:
        verdict: Deferred[str | None] = Deferred(self._askers.remove)
        self._askers.append(verdict)
        # Anyone may ask, so however many do, the database has one question waiting.
        if not self._probing:
            Deferred.fromCoroutine(self._probe())
        try:
            failure = await verdict.addTimeout(DATABASE_SECONDS, self._core.reactor)
        except (TimeoutError, CancelledError):
            failure = NO_DATABASE
        return (503, failure) if failure else (200, "ok")

    async def _probe(self) -> None:
        self._probing = True
        since = self._core.now() - STUCK_SECONDS
        failure: str | None = NO_DATABASE
        try:
            # As a writer, because a database that is locked can still be read.
            stalled = await self._core.store.write(_stalled, since)
            failure = NO_POLLING if stalled and not self._starting.active() else None
        except FeedhostError as error:
            log.debug("health check: %s", error)
        finally:
            self._probing = False
            while self._askers:
                self._askers.pop().callback(failure)

    async def _scrape(self, request: Request) -> tuple[int, str]:
        metrics = self._metrics_if_on()
        if metrics is None:
            return 404, "metrics are off: set web.metrics_token"
        scheme, _, offered = (request.getHeader(b"authorization") or b"").partition(b" ")
        token = (self._core.config.web.metrics_token or "").encode()
        if not (scheme.lower() == b"bearer" and hmac.compare_digest(offered.strip(), token)):
            request.setHeader("WWW-Authenticate", "Bearer")
            return 401, "send web.metrics_token as a bearer token"
        return 200, await metrics.text(DATABASE_SECONDS)

    def _metrics_if_on(self) -> "Metrics | None":
        if not self._core.config.web.metrics_token:
            return None
        if self._metrics is None:
            from feedhost.web.metrics import Metrics

            self._metrics = Metrics(self._core)
        return self._metrics


def _stalled(conn: Connection, since: float) -> bool:
    """Whether a feed was already due at `since`, and no poll has been stored after it."""
    held = select(holds.c.host).where(holds.c.until > since)
    overdue = select(feeds.c.id).where(
        feeds.c.due_at > ASKED_AND_TAKEN, feeds.c.due_at < since, feeds.c.host.not_in(held)
    )
    if conn.scalar(overdue.limit(1)) is None:
        return False
    return (conn.scalar(select(func.max(feeds.c.fetched_at))) or 0) < since


class _Monitor(Endpoint):
    def __init__(self, ask: Callable[[Request], Awaitable[tuple[int, str]]]) -> None:
        self._ask = ask

    def max_body(self, path: list[str]) -> int:
        return 0

    async def answer(self, request: Request, path: list[str]) -> Response:
        if request.method not in (b"GET", b"HEAD"):
            return plain(405, "This can only be fetched.", {"Allow": "GET, HEAD"})
        status, text = await self._ask(request)
        return Response(f"{text.rstrip()}\n".encode(), "text/plain; version=0.0.4", status)
