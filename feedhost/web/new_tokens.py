"""A new app token means that a first sync is coming. It is made ready while the token is typed in.

Two are kept at most, which bounds the memory: the newest token's, and one that an app is reading.
Without one a sync only takes longer.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from feedhost.actions.accounts import web_address
from feedhost.actions.core import Core
from feedhost.config.duration import MINUTE
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.readers import app_tokens
from feedhost.store.readers.app_tokens import AppToken
from feedhost.store.readers.users import User
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.page_queue import PageQueue

if TYPE_CHECKING:
    from feedhost.web.api.first_sync import FirstSync
    from feedhost.web.media.links import MediaLinks

KEPT_SECONDS = 10 * MINUTE
IN_USE_SECONDS = MINUTE  # after an app last asked for items


@dataclass
class _Prepared:
    sync: "FirstSync"
    until: float
    asked_at: float = 0


class NewTokens:
    def __init__(self, core: Core, media: MediaProxy, queue: PageQueue) -> None:
        self._core = core
        self._media = media
        self._queue = queue
        self._prepared: list[_Prepared] = []
        self._last_token = 0
        self._job = Job(core.reactor, "preparing an app's first sync", self._step)
        core.store.on(Topic.TOKENS, self._job.wake)

    def first_sync_for(self, links: "MediaLinks") -> "FirstSync | None":
        for each in self._prepared:
            if each.sync.suits(links):
                each.asked_at = self._core.now()
                return each.sync
        return None

    async def stop(self) -> None:
        for each in self._prepared:
            each.sync.stop_filling()
        await self._job.stop()

    async def _step(self) -> float | None:
        core = self._core
        self._prepared = [each for each in self._prepared if each.until > core.now()]
        new = await core.store.read(app_tokens.newest_unused, core.now() - KEPT_SECONDS)
        if new and new[1].id > self._last_token:
            await self._prepare(*new)
        return min((each.until + 1 - core.now() for each in self._prepared), default=None)

    async def _prepare(self, user: User, token: AppToken) -> None:
        from feedhost.web.api.first_sync import FirstSync

        core = self._core
        await self._media.load()
        sync = FirstSync(self._media.app_links(token, web_address(core.config)))
        in_use = [each for each in self._prepared if core.now() - each.asked_at < IN_USE_SECONDS]
        self._prepared = [*in_use[:1], _Prepared(sync, token.made_at + KEPT_SECONDS)]
        await sync.fill(core, self._queue, user)
        self._last_token = token.id
