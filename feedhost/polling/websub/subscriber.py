"""Sends hubs the requests to subscribe, renew and unsubscribe. One daemon of several does."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode, urljoin

from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred

from feedhost.config import Config
from feedhost.config.duration import DAY, HOUR
from feedhost.net import limits
from feedhost.net.exchange import REDIRECTS, FetchError, Request, Response, retry_after
from feedhost.polling.fetching import Fetcher
from feedhost.polling.parsers import IDLE_SECONDS
from feedhost.polling.websub import CALLBACK_PATH, subscriptions
from feedhost.reactor import Reactor
from feedhost.store.content import hubs
from feedhost.store.content.hubs import HubSubscription
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)

LOCK = "websub"
BETWEEN_CHECKS = 1  # seconds; each of thousands of requests must not cost a look at every feed
HUBS_AT_ONCE = 32  # with one request each
_FORM = (("Content-Type", "application/x-www-form-urlencoded"),)


class Subscriber:
    def __init__(
        self, reactor: Reactor, store: Store, fetcher: Fetcher, config: Callable[[], Config]
    ) -> None:
        self._reactor = reactor
        self._store = store
        self._fetcher = fetcher
        self._config = config
        self._sending: dict[str, Deferred[None]] = {}  # by the hub's host
        self._expects_pushes = False
        self._checked_at = float("-inf")
        self._job = Job(reactor, "subscribing at hubs", self._step)
        self._warming = Job(reactor, "keeping a parser ready", self._keep_parser_ready)

    def start(self) -> None:
        self._store.on(Topic.FEEDS, self.wake)
        self._store.locks.observers.append(self.wake)

    def wake(self) -> None:
        self._job.wake()

    async def stop(self) -> None:
        await self._job.stop()
        await self._warming.stop()
        for sending in list(self._sending.values()):
            sending.cancel()

    async def _step(self) -> float | None:
        config, store, now = self._config(), self._store, self._reactor.seconds()
        if not (config.web.url and config.web.listen):
            self._expects_pushes = False
            store.locks.drop(LOCK)
            return None
        self._expects_pushes = bool(await store.read(hubs.active_feeds, now, 1))
        self._warming.wake()
        store.locks.want(LOCK)
        if not store.locks.holds(LOCK):
            return HOUR
        base = f"{config.web.url.rstrip('/')}/{CALLBACK_PATH}/" if config.web.websub else None
        busy, free = list(self._sending), HUBS_AT_ONCE - len(self._sending)
        until_check = self._checked_at + BETWEEN_CHECKS - time.monotonic()

        def look(conn: Connection) -> tuple[bool, list[HubSubscription], float | None]:
            up_to_date = until_check > 0 or subscriptions.is_up_to_date(conn, base, now)
            return up_to_date, hubs.due(conn, now, busy, free), hubs.next_time(conn, now)

        up_to_date, due, next_time = await store.read(look)
        if not up_to_date:
            await store.write(subscriptions.update, base, now, config.fetch.interval)
            return 0
        if until_check <= 0:
            self._checked_at = time.monotonic()
        if due:
            tokens = list({each.host: each.token for each in reversed(due)}.values())
            for each in await store.write(subscriptions.requesting, tokens, now):
                if not (sending := Deferred.fromCoroutine(self._send(each))).called:
                    self._sending[each.host] = sending
            return 0
        longest = until_check if until_check > 0 else HOUR
        return min((next_time or float("inf")) - float(self._reactor.seconds()), longest)

    async def _keep_parser_ready(self) -> float | None:
        """To start one takes many times as long as the rest of a push."""
        if not self._expects_pushes:
            return None
        self._fetcher.parsers.warm_up()
        return IDLE_SECONDS * 0.8

    async def _send(self, each: HubSubscription) -> None:
        try:
            try:
                response = await self._post(each)
                if 200 <= response.status < 300:
                    return
                error, wait = response.problem, retry_after(response, self._reactor.seconds())
            except FetchError as failure:
                error, wait = failure.problem, None
            if error != each.error:
                log.info("the hub at %s did not take %s: %s", each.host, each.topic, error)
            not_before = self._reactor.seconds() + min(wait or 0, DAY)
            with suppress(StoreError):  # the next try is planned already
                await self._store.write(subscriptions.request_failed, each.token, error, not_before)
        except CancelledError:
            pass
        finally:
            self._sending.pop(each.host, None)
            self.wake()

    async def _post(self, each: HubSubscription) -> Response:
        """A redirect names another hub, which gets the same form. None is trusted."""
        url, form = each.hub, _form(each)
        for _ in range(limits.MAX_REDIRECTS):
            request = Request(url, _FORM, method="POST", body=form, follow_redirects=False)
            response = await self._fetcher.client.fetch(request)
            if response.status not in REDIRECTS or "location" not in response.headers:
                return response
            try:
                before, url = url, urljoin(url, response.headers["location"])
            except ValueError:
                raise FetchError("net.bad_redirect") from None
            if before.lower().startswith("https:") and not url.lower().startswith("https:"):
                raise FetchError("websub.redirected_without_tls")
        raise FetchError("net.too_many_redirects", limit=limits.MAX_REDIRECTS)


def _form(each: HubSubscription) -> bytes:
    form = {
        "hub.mode": "unsubscribe" if each.leaving else "subscribe",
        "hub.topic": each.topic,
        "hub.callback": each.callback_base + each.token,
        "hub.verify": "async",  # of PubSubHubbub 0.3, which WordPress's hub still requires
    }
    if not each.leaving:
        form["hub.lease_seconds"] = str(int(subscriptions.LEASE))
        if each.secret:
            form["hub.secret"] = each.secret
    return urlencode(form).encode()
