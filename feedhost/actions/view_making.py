"""Has plugins make their views of items: each once, and at a pace that spares the item's site."""

from collections import defaultdict
from contextlib import suppress
from itertools import chain, zip_longest
from weakref import WeakValueDictionary

from twisted.internet.defer import DeferredLock
from twisted.internet.task import deferLater

from feedhost.actions.core import Core
from feedhost.chat.pacing import Pace
from feedhost.config.duration import HOUR, MINUTE
from feedhost.model import Item
from feedhost.net.urls import host_of
from feedhost.plugin_host.process import PluginFailed
from feedhost.polling.deciding import describe
from feedhost.problems import FeedhostError
from feedhost.room import Room
from feedhost.sdk import limits
from feedhost.store.content import feeds, holds, items
from feedhost.store.engine.cancellable_job import CancellableJob
from feedhost.store.engine.signals import Topic
from feedhost.store.readers import views
from feedhost.store.readers.views import Made

# Each is a rate for a second, and a burst.
FOR_A_READER = 120 / HOUR, 60
AT_A_SITE = 0.5, 3
KEPT_FOR_PRESSES = 5 * MINUTE  # of a reader's allowance, which their feeds leave unused
LONGEST_WAIT = 10  # seconds, for a turn at a site
AGAIN_SECONDS = 10 * MINUTE
CLAIM_SECONDS = limits.DEADLINES["view"] + limits.DEADLINES["load"]
SCAN_SECONDS = 5  # at least, between looks at the chosen feeds
MOST_SITES = 1000  # whose paces are kept, unless they are in use


class NotYet(FeedhostError):
    """A limit allows it later."""


class ViewMaker:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._readers: dict[Room, Pace] = defaultdict(lambda: Pace(*FOR_A_READER))
        self._sites: dict[str, Pace] = {}
        self._making = WeakValueDictionary[tuple[int, str], DeferredLock]()
        self._scanned_at = 0.0
        self._job = CancellableJob(core.reactor, "making views of new items", self._step)

    def start(self) -> None:
        self._core.store.on(Topic.ITEMS, self.wake)
        self._core.plugins.changed.add(self.wake)
        self.wake()

    def wake(self) -> None:
        if self._core.plugins.hooks.views:
            self._job.wake()

    async def stop(self) -> None:
        await self._job.stop()

    async def make(self, reader: Room, item: Item, view: str, pressed: bool = True) -> None:
        """Unless it is made, or has just failed. Raises `NotYet`. A plugin's failure is stored."""
        core, store = self._core, self._core.store
        async with self._making.setdefault((item.id, view), DeferredLock()):
            old = await store.read(views.get, item.id, view) or Made(item.id, view)
            if old.again_at > core.now() or (old.html and old.made_at >= (item.edited or 0)):
                return
            feed = (await store.read(feeds.get, [item.feed_id])).get(item.feed_id)
            site = host_of(item.entry.link or "")
            await self._take_turn(reader, site, pressed)
            is_ours = await store.write(views.claim, item.id, view, core.now(), CLAIM_SECONDS)
            if not (feed and is_ours):
                return
            html, problem, wait = None, None, 0.0
            try:
                html = await core.plugins.hooks.view(view, await store.read(describe, feed), item)
            except PluginFailed as error:
                problem, wait = (
                    error.problem,
                    min(error.retry_after or 0, limits.LONGEST_RETRY_AFTER),
                )
            now = core.now()
            if wait and site:
                self._pace_at(site).spend(now, AT_A_SITE[1] + wait * AT_A_SITE[0])
            again = now + max(wait, AGAIN_SECONDS)
            await store.write(views.save, Made(item.id, view, html, problem, now, again))

    async def _take_turn(self, reader: Room, site: str, pressed: bool) -> None:
        core = self._core
        hold = await core.store.read(holds.current, site, core.now())
        now, theirs, its = core.now(), self._readers[reader], self._pace_at(site)
        if theirs.ready_at > now:
            raise NotYet("views.too_many")
        wait = its.ready_at - now if site else 0
        if (hold and hold.forbids(now)) or wait > LONGEST_WAIT * pressed:
            raise NotYet("views.site_busy", site=site)
        theirs.spend(now)
        its.spend(now)
        if wait > 0:
            await deferLater(core.reactor, wait)

    def _pace_at(self, site: str) -> Pace:
        if len(self._sites) > MOST_SITES:
            now = self._core.now()
            self._sites = {name: pace for name, pace in self._sites.items() if pace.full_at > now}
        return self._sites.setdefault(site, Pace(*AT_A_SITE))

    async def _step(self) -> float | None:
        """Readers take turns, an item each."""
        core, now = self._core, self._core.now()
        if 0 < (wait := self._scanned_at + SCAN_SECONDS - now) <= SCAN_SECONDS:
            return wait
        self._scanned_at = now
        lacking = await core.store.read(views.lacking, list(core.plugins.hooks.views), now)
        rows = ([(reader, each) for each in wanted] for reader, wanted in lacking.items())
        for reader, wanted in filter(None, chain.from_iterable(zip_longest(*rows))):
            if self._readers[reader].ready_at + KEPT_FOR_PRESSES <= core.now():
                for item in await core.store.read(items.get, [wanted.item_id]):
                    with suppress(NotYet):
                        await self.make(reader, item, wanted.view, pressed=False)
        return SCAN_SECONDS if any(lacking.values()) else None
