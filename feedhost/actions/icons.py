"""Finds and keeps the icons of the feeds that somebody's reader has shown, one at a time."""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat

from msgspec.structs import replace

from feedhost.actions.core import Core
from feedhost.config.duration import DAY
from feedhost.net.exchange import FetchError, Request, Response
from feedhost.net.media_types import media_type
from feedhost.net.urls import host_of, locate
from feedhost.problems import FeedhostError
from feedhost.store.content import feeds, holds
from feedhost.store.content.feeds import Feed
from feedhost.store.engine.cancellable_job import CancellableJob
from feedhost.store.readers import media
from feedhost.store.readers.media import Icon
from feedhost.threads import in_thread

LARGEST_ICON = 256 * 1024  # bytes
LARGEST_PAGE = 4 * 2**20
MOST_TRIED = 2  # of the icons that a page declares
FETCH_SECONDS = 10
PAUSE_SECONDS = 0.5  # between sites
ASK_AGAIN_SECONDS = 15  # before a page can ask for the same feed's
KEPT_SECONDS = 30 * DAY
RETRY_SECONDS = 3 * DAY  # if none was found


class Icons:
    def __init__(self, core: Core, name_of: Callable[[bytes], str]) -> None:
        """`name_of` gives what stands for an icon's bytes in its address."""
        self._core = core
        self._name_of = name_of
        self._known: dict[int, tuple[str | None, float]] = {}
        self._wanted: set[int] = set()  # feeds that pages have shown
        self._queue: deque[int] = deque()
        self._next_at = 0.0
        self._job = CancellableJob(core.reactor, "fetching feeds' icons", self._step)

    async def load(self) -> None:
        self._known = await self._core.store.read(media.icon_names)

    def name(self, feed_id: int, now: float | None = None) -> str | None:
        return self.names([feed_id], now)[0]

    def names(self, feed_ids: Sequence[int], now: float | None = None) -> list[str | None]:
        """For any thread. With `now`, the missing and the old are noted for `fetch_wanted`."""
        known = [*map(self._known.get, feed_ids, repeat((None, 0.0)))]
        if now:
            self._wanted.update(
                [each for each, (_, due) in zip(feed_ids, known, strict=True) if due <= now]
            )
        return [name for name, _ in known]

    def fetch_wanted(self) -> None:
        if self._wanted:
            self._job.wake()

    async def stop(self) -> None:
        await self._job.stop()

    async def _step(self) -> float | None:
        store, now = self._core.store, self._core.now()
        if not self._queue:
            return await self._fill_queue(now)
        if now < self._next_at <= now + PAUSE_SECONDS:
            return self._next_at - now
        feed_id = self._queue.popleft()
        if not (feed := (await store.read(feeds.get, [feed_id])).get(feed_id)):
            return 0
        icon = await store.read(media.icon_of_feed, feed_id) or Icon()
        if icon.due <= now:
            if not (newer := await self._renewed(feed, icon)):
                return 0
            await store.write(media.save_icon, feed_id, icon := newer)
        self._known[feed_id] = icon.name, icon.due
        return 0

    async def _fill_queue(self, now: float) -> float | None:
        """Feeds that are still being imported are left for a later page to ask for."""
        wanted, self._wanted = list(self._wanted), set()
        if not wanted:
            return None
        for feed_id in wanted:
            self._known[feed_id] = self.name(feed_id), now + ASK_AGAIN_SECONDS
        self._queue.extend(await self._core.store.read(media.primed_among, wanted))
        return 0

    async def _renewed(self, feed: Feed, old: Icon) -> Icon | None:
        """None while the site has asked us to wait."""
        store, now = self._core.store, self._core.now()
        site = _front_page(feed.site) or _front_page(feed.url)
        if not site:
            return replace(old, due=now + KEPT_SECONDS)
        shared = None if feed.trusts(feed.url) else site
        if shared and (same := await store.read(media.fresh_icon_of_site, shared, now)):
            return same
        if await store.read(holds.current, host_of(site), now):
            return None
        found = await self._find(feed, site)
        self._next_at = self._core.now() + PAUSE_SECONDS
        if not found:
            return replace(old, site=shared, due=now + RETRY_SECONDS)
        kind, data = found
        return Icon(shared, now + KEPT_SECONDS, self._name_of(data), kind, data)

    async def _find(self, feed: Feed, site: str) -> tuple[str, bytes] | None:
        from feedhost.formats.discovery import declared_icons  # lxml is slow to import.

        page = await self._fetch(feed, site, "text/html", LARGEST_PAGE)
        if not page or page.status in (429, 503):
            return None
        kind = page.headers.get("content-type")
        declared = await in_thread(
            self._core.reactor, lambda: declared_icons(page.body, page.url, kind)
        )
        for url in dict.fromkeys([*declared[:MOST_TRIED], f"{site}favicon.ico"]):
            file = await self._fetch(feed, url, "image/*", LARGEST_ICON)
            if file and file.status == 200 and file.size:
                kind = media_type(file.headers.get("content-type", ""), file.url, url)
                if kind and kind.startswith("image/"):
                    return kind, file.body
        return None

    async def _fetch(self, feed: Feed, url: str, accept: str, most: int) -> Response | None:
        request = Request(
            url,
            common_headers=(("Accept", accept),),
            trusted=feed.trusts(url),
            max_size=most,
            deadline=FETCH_SECONDS,
        )
        with suppress(FetchError):
            return await self._core.fetcher.client.fetch(request)
        return None


def _front_page(url: str | None) -> str | None:
    """It holds no secret of the feed's address, and is the same for all of a site's feeds."""
    with suppress(FeedhostError):
        origin = locate(url or "").origin
        if origin.scheme in ("http", "https"):
            return f"{origin.scheme}://{origin.authority}/"
    return None
