"""Fetches one feed, and has it parsed."""

from collections.abc import Callable
from contextlib import AsyncExitStack

from msgspec import Struct
from msgspec.structs import replace

from feedhost.fair_queue import FairQueue
from feedhost.model import Document, FeedRef
from feedhost.net import limits
from feedhost.net.client import Client
from feedhost.net.exchange import FetchError, Request, Response, Unreachable, fresh_for, retry_after
from feedhost.net.guard import is_local_name
from feedhost.net.names import UnknownName
from feedhost.net.redaction import secrets_of
from feedhost.net.urls import feed_url, host_of, locate, same_origin
from feedhost.plugin_host.registry import PluginFailed, Registry
from feedhost.polling import pacing, schedule
from feedhost.polling.parsed_feed import ParsedFeed, Task, Unreadable, prepare
from feedhost.polling.parsers import Parsers
from feedhost.polling.schedule import Attempt
from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor
from feedhost.store.content import seen_entries
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.threads import Store
from feedhost.threads import in_thread

MAX_REFRESHES = 3  # pages in a row that send the browser on
# Documents wait on disk, and only so many bytes of them are between the parser and the database.
BYTES_IN_FLIGHT = 16 * 2**20
LARGEST_SHARE = 12 * 2**20  # so that a huge one leaves room for the middling


class Fetched(Struct, frozen=True):
    attempt: Attempt
    parsed: ParsedFeed | None = None  # None if it failed, or nothing changed
    offers: list[FeedRef] | None = None  # if it answered with something that is no feed
    unreachable: bool = False


class Progress(Struct, frozen=True):
    """How the poller follows a fetch."""

    answered: Callable[[Attempt], None] = lambda attempt: None  # the server's part is over
    memory: AsyncExitStack | None = None  # closed once the result has been stored


NOT_FOLLOWED = Progress()


class Fetcher:
    def __init__(self, reactor: Reactor, store: Store, client: Client, plugins: Registry) -> None:
        self.client = client
        self.parsers = Parsers(reactor)
        self._reactor = reactor
        self._store = store
        self._plugins = plugins
        self._memory = FairQueue(BYTES_IN_FLIGHT)

    async def fetch(
        self, feed: Feed, *, discover: bool = False, progress: Progress = NOT_FOLLOWED
    ) -> Fetched:
        try:
            fetched = await self._claimed(feed) or await self._fetch(feed, discover, progress)
            unjudged = feed.internal is None or (fetched.parsed and not feed.internal)
            if unjudged and not fetched.attempt.error:
                internal = feed.trusted and await self._is_internal(feed)
                return replace(fetched, attempt=replace(fetched.attempt, internal=internal))
            return fetched
        except StoreError:
            raise
        except PluginFailed as error:
            attempt = Attempt(error=error.problem, retry_after=error.retry_after)
            progress.answered(attempt)
            return Fetched(attempt)
        except FeedhostError as error:
            return Fetched(Attempt(error=error.problem), unreachable=isinstance(error, Unreachable))

    async def _claimed(self, feed: Feed) -> Fetched | None:
        document = await self._plugins.hooks.read_claimed(
            feed.url,
            trusted=feed.trusted,
            last_read=feed.read_at,
            headers=request_for(feed).headers,
        )
        if document is None:
            return None
        return Fetched(Attempt(), await self._prepare(document, await self._listed(feed)))

    async def _fetch(
        self, feed: Feed, discover: bool, progress: Progress, refreshes: int = 0
    ) -> Fetched:
        now = self._reactor.seconds
        conditional = not refreshes and schedule.is_conditional(feed, now())
        response = await self.client.fetch(request_for(feed, conditional))
        attempt = _judge(response, conditional, now())
        progress.answered(attempt)
        if attempt.error or attempt.unmodified or (feed.primed and attempt.digest == feed.digest):
            return Fetched(attempt)
        async with AsyncExitStack() as memory:
            if response.size > limits.BODY_IN_MEMORY:
                share = min(response.size, LARGEST_SHARE)
                await memory.enter_async_context(self._memory.turn(response.size, share))
            parsed = await self._read(feed, response, discover)
            if progress.memory and isinstance(parsed, ParsedFeed):
                await progress.memory.enter_async_context(memory.pop_all())
        if isinstance(parsed, ParsedFeed):
            if parsed.cut_short:
                # These would vouch for the whole document, which we have yet to see.
                attempt = replace(attempt, etag=None, last_modified=None, digest=None)
            return Fetched(replace(attempt, secret_url=_secret_url(feed, response)), parsed)
        page = Fetched(Attempt(parsed.reason, allowance=attempt.allowance), offers=parsed.offers)
        if parsed.refresh_to in (None, response.url) or refreshes == MAX_REFRESHES:
            return page
        assert parsed.refresh_to
        target = beside(feed, parsed.refresh_to)
        onward = await self._fetch(target, discover, progress, refreshes + 1)
        if onward.attempt.error:
            return page if page.offers and not onward.offers else onward
        permanent = response.url in (feed.url, response.moved_to)
        attempt = replace(
            onward.attempt,
            etag=None,  # the next request goes to the page, which these are not about
            last_modified=None,
            moved_to=(onward.attempt.moved_to or target.url) if permanent else attempt.moved_to,
            secret_url=onward.attempt.secret_url
            or (target.url if secrets_of(target.url) else None),
        )
        return replace(onward, attempt=attempt)

    async def _is_internal(self, feed: Feed) -> bool:
        """Whether only the operator's trust let the fetch through."""
        try:
            await self.client.check(feed.url)
        except UnknownName:
            if not is_local_name(feed.host):  # it was found a moment ago, so nothing is known
                raise
        except FetchError:
            pass
        else:
            return False
        return True

    async def close(self) -> None:
        await self.client.close()
        self.parsers.close()

    async def _read(
        self, feed: Feed, response: Response, discover: bool
    ) -> ParsedFeed | Unreadable:
        listed = await self._listed(feed)
        content_type = response.headers.get("content-type")
        link, refresh = (response.headers.get(name, "") for name in ("link", "refresh"))
        task = Task(response.url, content_type, listed, discover, link, refresh)
        parsed = await self.parsers.read(task, response.content)
        if isinstance(parsed, Unreadable):
            document = await self._plugins.hooks.read_source(
                feed.url,
                content_type,
                response.body,
                base=response.url,
                trusted=feed.trusted,
                # A real feed beats what a plugin can make of a page, and so does its absence.
                only_chosen=feed.native or bool(parsed.offers),
            )
            if document:
                return await self._prepare(document, listed)
        return parsed

    async def _listed(self, feed: Feed) -> frozenset[int]:
        if not feed.version:
            return frozenset()
        return await self._store.read(seen_entries.fingerprints, feed.id)

    async def _prepare(self, document: Document, listed: frozenset[int]) -> ParsedFeed:
        return replace(await in_thread(self._reactor, prepare, document, listed), native=False)


def beside(page: Feed, url: str) -> Feed:
    """What was granted to a page holds for a feed on the same server, and no further."""
    if not same_origin(page.url, url):
        return replace(page, url=feed_url(url), host=host_of(url), headers="", trusted=False)
    return replace(page, url=str(locate(url)._replace(userinfo=locate(page.url).userinfo)))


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


def _secret_url(feed: Feed, response: Response) -> str | None:
    if response.url == feed.url:
        return None
    new = secrets_of(response.url, private=feed.private) - secrets_of(feed.url)
    # Relative links inherit the path.
    said = response.body + response.url.partition("?")[0].encode() if new else b""
    return response.url if any(secret.encode() in said for secret in new) else None


def _judge(response: Response, conditional: bool, now: float) -> Attempt:
    unmodified = response.status == 304 and conditional
    allowance = pacing.allowance(response.headers, now)
    if not (unmodified or 200 <= response.status < 300):
        gone, throttled = response.status == 410, response.status == 429
        return Attempt(
            response.problem,
            gone,
            retry_after(response, now),
            throttled,
            allowance,
        )
    return Attempt(
        allowance=allowance,
        fresh_for=fresh_for(response, now),
        unmodified=unmodified,
        etag=response.headers.get("etag"),
        last_modified=response.headers.get("last-modified"),
        digest=None if unmodified else response.digest,
        moved_to=response.moved_to,
    )
