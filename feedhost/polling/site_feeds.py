"""From a site's page to its feed."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from msgspec.structs import replace

from feedhost.model import FeedRef
from feedhost.net.redaction import secrets_of
from feedhost.net.urls import redact
from feedhost.polling.fetching import Fetched, Fetcher, Progress, beside
from feedhost.polling.pacing import asks_to_wait
from feedhost.polling.schedule import Attempt
from feedhost.problems import Problem
from feedhost.store.content.feeds import Feed

GUESSING_POLLS = 3  # of a page that names no feed, in which the usual addresses are tried
MOST_NAMED = 3  # of a page's several feeds, in the error


async def try_candidates(
    fetch: Callable[[Feed], Awaitable[Fetched]], page: Feed, offers: Sequence[FeedRef]
) -> tuple[Feed, Fetched]:
    """The first that is a feed, or else the last. With no offers, the usual addresses are tried."""
    from feedhost.formats.discovery import usual_addresses

    feed, fetched = page, Fetched(Attempt())
    for candidate in [offer.url for offer in offers] or usual_addresses(page.url):
        feed = beside(page, candidate)
        fetched = await fetch(feed)
        if fetched.parsed or asks_to_wait(fetched.attempt):
            break
    return feed, fetched


async def fetch_or_discover(fetcher: Fetcher, feed: Feed, progress: Progress) -> Fetched:
    """Poll a feed. One that came in a list, and has never been read, may turn out to be a site."""
    page = await fetcher.fetch(feed, discover=feed.read_at is None, progress=progress)
    if page.offers is None or feed.read_at is not None:
        return page
    from feedhost.formats.discovery import is_feed_address, main_feeds

    # Such an address was meant as a feed, so the page is more likely a login form or an apology.
    if is_feed_address(feed.url) or secrets_of(feed.url, feed.headers):
        return page
    offers = main_feeds(page.offers)
    if len(offers) > 1:
        named = ", ".join(redact(offer.url) for offer in offers[:MOST_NAMED])
        return Fetched(
            Attempt(Problem("polling.several_feeds", {"count": len(offers), "example": named}))
        )
    if not offers and feed.failures >= GUESSING_POLLS:
        return page
    found, fetched = await try_candidates(partial(fetcher.fetch, progress=progress), feed, offers)
    if not fetched.parsed:
        return fetched if asks_to_wait(fetched.attempt) else page
    return replace(fetched, attempt=replace(fetched.attempt, moved_to=found.url, discovered=True))
