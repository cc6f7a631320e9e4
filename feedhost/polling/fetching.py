"""One feed's poll, up to the point of writing it down: fetch, parse, identify."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Connection
from twisted.internet.threads import deferToThread

from feedhost.hosting.registry import PluginFailed, Registry
from feedhost.hosting.services import FeedInfo
from feedhost.model import Document, FeedhostError, FeedRef
from feedhost.net.client import Client
from feedhost.net.exchange import Request, Response, fresh_for, retry_after
from feedhost.polling import schedule
from feedhost.polling.changes import Changes, work_out
from feedhost.polling.parsers import Parsers
from feedhost.polling.reading import Reading, Task, Unreadable, prepare
from feedhost.polling.recording import Poll, is_unchanged
from feedhost.polling.schedule import Attempt
from feedhost.store import feeds, sightings, subscriptions
from feedhost.store.database import StoreError
from feedhost.store.feeds import Feed
from feedhost.store.marks import digest
from feedhost.store.threads import Store


class Fetched(Struct, frozen=True):
    attempt: Attempt
    reading: Reading | None = None  # None if it failed, or nothing changed
    offers: list[FeedRef] | None = None  # if it answered with something that is no feed


class Fetcher:
    def __init__(self, reactor: Any, store: Store, client: Client, plugins: Registry) -> None:
        self.client = client
        self.parsers = Parsers(reactor)
        self._reactor = reactor
        self._store = store
        self._plugins = plugins

    async def fetch(
        self,
        feed: Feed,
        *,
        discover: bool = False,
        answered: Callable[[Attempt], None] = lambda attempt: None,
    ) -> Fetched:
        """`answered` is called when the server's part is over, if it gave an answer."""
        try:
            if document := await self._plugins.read_claimed(
                feed.url,
                trusted=feed.trusted,
                last_read=feed.read_at,
                headers=request_for(feed).headers,
            ):
                return Fetched(Attempt(), await self._prepare(document, await self._listed(feed)))
            conditional = schedule.is_conditional(feed, self._reactor.seconds())
            response = await self.client.fetch(request_for(feed, conditional))
            attempt = _judge(response, conditional, self._reactor.seconds())
            answered(attempt)
            if attempt.error or attempt.unmodified:
                return Fetched(attempt)
            if feed.primed and attempt.digest == feed.digest:
                return Fetched(attempt)
            reading = await self._read(feed, response, discover)
        except StoreError:
            raise
        except PluginFailed as error:
            attempt = Attempt(error=str(error), retry_after=error.retry_after)
            answered(attempt)
            return Fetched(attempt)
        except FeedhostError as error:
            return Fetched(Attempt(error=str(error)))
        if isinstance(reading, Unreadable):
            return Fetched(Attempt(error=reading.reason), offers=reading.offers)
        if reading.cut_short:
            # These would vouch for the whole document, which we have yet to see.
            attempt = replace(attempt, etag=None, last_modified=None, digest=None)
        return Fetched(attempt, reading)

    async def identify(self, feed: Feed, fetched: Fetched, name: str | None = None) -> Poll:
        """`name` is the feed's, for plugins, if it has no subscription yet."""
        plugins, reading = self._plugins, fetched.reading
        if not (reading and (plugins.has_item_hooks or plugins.chore_doers)):
            return Poll(feed, fetched.attempt, reading)

        def look(conn: Connection) -> tuple[FeedInfo, Changes | None]:
            stored = feeds.get(conn, [feed.id]).get(feed.id, feed)
            wanted = plugins.has_item_hooks and is_unchanged(feed, stored)
            return _describe(conn, feed, name), work_out(conn, feed, reading) if wanted else None

        info, changes = await self._store.read(look)
        if changes:
            changes = await self._through_hooks(info, changes)
        return Poll(feed, fetched.attempt, changes or reading, await plugins.chores_for(info))

    async def describe(self, feed: Feed) -> FeedInfo:
        return await self._store.read(_describe, feed, None)

    async def close(self) -> None:
        await self.client.close()
        self.parsers.close()

    async def _read(self, feed: Feed, response: Response, discover: bool) -> Reading | Unreadable:
        listed = await self._listed(feed)
        content_type = response.headers.get("content-type")
        task = Task(response.body, response.url, content_type, listed, discover)
        reading = await self.parsers.read(task)
        if isinstance(reading, Unreadable):
            document = await self._plugins.read_source(
                feed.url,
                content_type,
                response.body,
                base=response.url,
                trusted=feed.trusted,
                # A real feed beats what a plugin can make of a page, and so does its absence.
                only_chosen=feed.native or bool(reading.offers),
            )
            if document:
                return await self._prepare(document, listed)
        return reading

    async def _listed(self, feed: Feed) -> frozenset[int]:
        if feed.read_at is None:
            return frozenset()
        return await self._store.read(sightings.fingerprints, feed.id)

    async def _prepare(self, document: Document, listed: frozenset[int]) -> Reading:
        return replace(await deferToThread(prepare, document, listed), native=False)

    async def _through_hooks(self, feed: FeedInfo, changes: Changes) -> Changes:
        arrivals = list(changes.arrivals)
        before = {
            at: each.entry for at, each in enumerate(arrivals) if not each.item_id or each.is_news
        }
        after = await self._plugins.transform(feed, list(before.values()))

        def apply() -> Changes:
            for (at, entry), changed in zip(before.items(), after, strict=True):
                arrivals[at] = arrivals[at].through_hooks(entry, changed)
            return replace(changes, arrivals=arrivals)

        return changes if after == list(before.values()) else await deferToThread(apply)


def request_for(feed: Feed, conditional: bool = False) -> Request:
    pairs = (line.partition(": ") for line in feed.headers.splitlines())
    return Request(
        feed.url,
        tuple((name, value) for name, _, value in pairs),
        feed.etag if conditional else None,
        feed.last_modified if conditional else None,
        feed.trusted,
        gunzip=True,
    )


def _describe(conn: Connection, feed: Feed, name: str | None) -> FeedInfo:
    followers = sorted(subscriptions.of_feeds(conn, [feed.id]), key=lambda each: each.id)
    names = [each.name for each in followers]
    first, *others = [name, *names] if name else names or [""]
    return FeedInfo(first, feed.url, feed.title, feed.trusted, tuple(others))


def _judge(response: Response, conditional: bool, now: float) -> Attempt:
    unmodified = response.status == 304 and conditional
    if not (unmodified or 200 <= response.status < 300):
        gone = response.status == 410
        return Attempt(response.problem, gone, retry_after(response, now))
    return Attempt(
        fresh_for=fresh_for(response, now),
        unmodified=unmodified,
        etag=response.headers.get("etag"),
        last_modified=response.headers.get("last-modified"),
        digest=None if unmodified else digest(response.body),
        moved_to=response.moved_to,
    )
