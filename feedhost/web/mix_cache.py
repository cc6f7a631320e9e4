"""Keeps merged mixes, and the responses for public ones, for a while if nothing changes."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from twisted.internet.interfaces import IDelayedCall

from feedhost.actions.core import Core
from feedhost.actions.merging import merge
from feedhost.actions.public import Post
from feedhost.config.duration import MINUTE
from feedhost.language import current
from feedhost.store.engine.signals import Topic
from feedhost.store.readers.mixes import Mix
from feedhost.web.arguments import arguments
from feedhost.web.browser_language import browser_language
from feedhost.web.page_queue import NamedLocks
from feedhost.web.responses import Response

MOST_KEPT_BYTES = 8 * 2**20
MOST_KEPT_MIXES = 4
KEPT_SECONDS = MINUTE
_ARGUMENTS = ("n", "page", "tag")  # any other, such as utm_source, gets the same page


@dataclass
class Cached:
    """All that was worked out since the last change."""

    posts: dict[Mix, list[Post]] = field(default_factory=dict)
    responses: dict[object, Response] = field(default_factory=dict)
    size: int = 0


class MixCache:
    def __init__(self, core: Core) -> None:
        self._core = core
        self.current = Cached()
        self._locks = NamedLocks()
        self._expiry: IDelayedCall | None = None
        core.store.on(Topic.ITEMS, self._clear)
        core.store.on(Topic.FEEDS, self._clear)

    def ready_for(self, request: Any) -> Response | None:
        """With a cookie it may be a user, whose language is not known yet."""
        if not self.current.responses or request.getHeader(b"cookie"):
            return None
        return self.current.responses.get(self._key(request, browser_language(request)))

    async def response(
        self,
        request: Any,
        mix: Mix,
        cached: Cached,
        render: Callable[[list[Post]], Awaitable[Response]],
    ) -> Response:
        """`cached` is from before `mix` was read, so that nothing stale is ever kept."""
        key, owner = self._key(request, current()), f"mixes of {mix.user_id}"
        # A crowd has each page made once, and a slow mix holds up only its owner's others.
        async with self._locks[owner]:
            if response := cached.responses.get(key):
                return response
            if (posts := cached.posts.get(mix)) is None:
                posts = await self._core.store.search([owner], merge, mix)
                if len(cached.posts) >= MOST_KEPT_MIXES:
                    cached.posts.clear()
                cached.posts[mix] = posts
            if not (self._expiry and self._expiry.active()):
                self._expiry = self._core.reactor.callLater(KEPT_SECONDS, self._clear)
            response = await render(posts)
            if mix.public:
                if cached.size > MOST_KEPT_BYTES:
                    cached.responses, cached.size = {}, 0
                cached.responses[key] = response
                cached.size += len(response.body) + len(request.uri)
            return response

    def _key(self, request: Any, language: str) -> object:
        site = self._core.config.web.url or request.getHeader(b"host")
        asked = map(arguments(request).get, _ARGUMENTS)
        return request.method in (b"GET", b"HEAD"), site, request.path, language, *asked

    def _clear(self) -> None:
        self.current = Cached()
