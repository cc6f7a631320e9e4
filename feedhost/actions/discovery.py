"""Finds the feed behind an address that somebody typed."""

from functools import partial

from msgspec import Struct

from feedhost.actions import plugin_feeds
from feedhost.actions.core import Core
from feedhost.config.duration import spell
from feedhost.model import Document, FeedRef
from feedhost.net.exchange import FetchError
from feedhost.net.urls import feed_url, host_of, is_plugin_feed, redact
from feedhost.polling.fetching import Fetched
from feedhost.polling.pacing import asks_to_wait
from feedhost.polling.parsed_feed import NewEntry, ParsedFeed, prepare
from feedhost.polling.recording import note_holds
from feedhost.polling.schedule import Attempt
from feedhost.polling.site_feeds import try_candidates
from feedhost.problems import Problem
from feedhost.store.content import holds
from feedhost.store.content.feeds import Feed
from feedhost.store.content.packing import unpack
from feedhost.threads import in_thread


class NoFeedThere(FetchError):
    """The address answers, but not with a feed."""


class SeveralFeeds(NoFeedThere):
    def __init__(self, offers: list[FeedRef]) -> None:
        super().__init__(Problem("actions.several_feeds", {"count": len(offers)}))
        self.offers = offers


class Found(Struct, frozen=True):
    feed: Feed  # not stored
    fetched: Fetched
    parsed: ParsedFeed  # every entry is NewEntry

    def document(self) -> Document:
        parsed = self.parsed
        entries = tuple(unpack(each.body) for each in parsed.entries if isinstance(each, NewEntry))
        return Document(
            parsed.title, parsed.site, entries, parsed.ttl, parsed.cut_short, parsed.unfinished
        )


async def find_feed(core: Core, address: str, *, trusted: bool, headers: str = "") -> Found:
    """The feed at the address, or the one feed of the page there. Raises `FetchError`."""
    url = feed_url(address)
    named = Feed(0, url, host_of(url), headers, trusted)
    if is_plugin_feed(url):
        parsed = await in_thread(
            core.reactor, prepare, await plugin_feeds.preview(core, url, trusted), ()
        )
        return Found(named, Fetched(Attempt(), parsed), parsed)
    fetched = await _fetch(core, named)
    if fetched.parsed:
        return Found(named, fetched, fetched.parsed)
    problem = Problem("actions.at_address", {"url": redact(url)}, fetched.attempt.error)
    if fetched.unreachable and url.startswith("https:") and "https:" not in address.lower():
        problem = Problem(
            "actions.try_http", {"url": redact(url).replace("https", "http", 1)}, problem
        )
    if fetched.offers is None:
        raise FetchError(problem)
    if len(fetched.offers) > 1:
        raise SeveralFeeds(fetched.offers)
    feed, second = await try_candidates(partial(_fetch, core), named, fetched.offers)
    if second.parsed:
        return Found(feed, second, second.parsed)
    if fetched.offers:
        raise FetchError(
            "actions.pages_feed_failed",
            second.attempt.error,
            url=redact(feed.url),
        )
    raise NoFeedThere("actions.no_feed_from_page", cause=problem)


async def _fetch(core: Core, feed: Feed) -> Fetched:
    hold = await core.store.read(holds.current, feed.host, core.now())
    if hold and hold.forbids(core.now()):
        wait = spell(max(hold.until - core.now(), 1))
        raise FetchError("actions.host_asked_to_wait", host=feed.host, wait=wait)
    fetched = await core.fetcher.fetch(feed, discover=True)
    if asks_to_wait(fetched.attempt):
        await core.store.write(note_holds, [(feed, fetched.attempt)], core.now())
    return fetched
