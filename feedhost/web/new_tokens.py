"""A new app token means that a first sync is coming. It is made ready while the token is typed in.

Only the newest token's is kept, which bounds the memory. Without one a sync only takes longer.
"""

from typing import TYPE_CHECKING

from feedhost.actions.accounts import web_address
from feedhost.actions.core import Core
from feedhost.config.duration import MINUTE
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.readers import app_tokens
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.page_queue import PageQueue

if TYPE_CHECKING:
    from feedhost.web.api.first_sync import FirstSync
    from feedhost.web.media.links import MediaLinks

KEPT_SECONDS = 10 * MINUTE


class NewTokens:
    def __init__(self, core: Core, media: MediaProxy, queue: PageQueue) -> None:
        self._core = core
        self._media = media
        self._queue = queue
        self._ready: FirstSync | None = None
        self._job = Job(core.reactor, "preparing an app's first sync", self._step)
        core.store.on(Topic.TOKENS, self._job.wake)
        self._job.wake()

    def first_sync_for(self, links: "MediaLinks") -> "FirstSync | None":
        return self._ready if self._ready and self._ready.suits(links) else None

    async def stop(self) -> None:
        if self._ready:
            self._ready.stop_filling()
        await self._job.stop()

    async def _step(self) -> float | None:
        core, self._ready = self._core, None
        new = await core.store.read(app_tokens.newest_unused, core.now() - KEPT_SECONDS)
        if not new:
            return None
        from feedhost.web.api.first_sync import FirstSync

        user, token = new
        await self._media.load()
        self._ready = FirstSync(self._media.app_links(token, web_address(core.config)))
        await self._ready.fill(core, self._queue, user)
        return token.made_at + KEPT_SECONDS + 1 - core.now()
