"""Finds the feed behind an address that somebody typed."""

from msgspec import Struct

from feedhost.actions.core import Core
from feedhost.config.duration import spell
from feedhost.model import Document, FeedRef
from feedhost.net.exchange import FetchError
from feedhost.net.urls import feed_url, host_of, locate, redact, same_origin
from feedhost.polling import schedule
from feedhost.polling.fetching import Fetched
from feedhost.polling.reading import Fresh, Reading
from feedhost.store import feeds
from feedhost.store.feeds import Feed
from feedhost.store.packing import unpack


class NoFeedThere(FetchError):
    """The address answers, but not with a feed."""


class SeveralFeeds(NoFeedThere):
    def __init__(self, offers: list[FeedRef]) -> None:
        super().__init__(f"that page has {len(offers)} feeds; choose one")
        self.offers = offers


class Found(Struct, frozen=True):
    feed: Feed  # not stored
    fetched: Fetched
    reading: Reading  # every entry is Fresh

    def document(self) -> Document:
        reading = self.reading
        entries = tuple(unpack(each.body) for each in reading.entries if isinstance(each, Fresh))
        return Document(
            reading.title, reading.site, entries, reading.ttl, reading.cut_short, reading.unfinished
        )


async def find_feed(core: Core, address: str, *, trusted: bool, headers: str = "") -> Found:
    """The feed at the address, or the one feed of the page there. Raises `FetchError`."""
    url = feed_url(address)
    named = Feed(0, url, host_of(url), headers, trusted)
    fetched = await _fetch(core, named)
    if fetched.reading:
        return Found(named, fetched, fetched.reading)
    problem = f"{redact(url)}: {fetched.attempt.error}"
    if fetched.offers is None:
        raise FetchError(problem)
    if len(fetched.offers) > 1:
        raise SeveralFeeds(fetched.offers)

    from feedhost.formats.discovery import usual_addresses

    for candidate in [offer.url for offer in fetched.offers] or usual_addresses(url):
        feed = _beside(named, candidate)
        second = await _fetch(core, feed)
        if second.reading:
            return Found(feed, second, second.reading)
        if fetched.offers:
            raise FetchError(f"that page's feed is {redact(candidate)}: {second.attempt.error}")
    raise NoFeedThere(f"{problem}, and no feed was found from there")


def _beside(page: Feed, url: str) -> Feed:
    """What was granted to a page holds for a feed on the same server, and no further."""
    if not same_origin(page.url, url):
        return Feed(0, feed_url(url), host_of(url))
    url = str(locate(url)._replace(userinfo=locate(page.url).userinfo))
    return Feed(0, url, page.host, page.headers, page.trusted)


async def _fetch(core: Core, feed: Feed) -> Fetched:
    if until := await core.store.read(feeds.held_until, feed.host, core.now()):
        raise FetchError(f"{feed.host} asked us to wait; try again in {spell(until - core.now())}")
    fetched = await core.fetcher.fetch(feed, discover=True)
    if until := schedule.hold_until(fetched.attempt, core.now()):
        await core.store.write(feeds.hold, feed.host, until)
    return fetched
