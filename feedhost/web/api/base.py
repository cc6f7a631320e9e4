"""What both APIs share: logging in, and work that is off the reactor and taken in turns."""

from abc import abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from itertools import starmap
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from sqlalchemy import Connection
from twisted.internet.defer import Deferred

from feedhost.actions import app_items, app_tokens
from feedhost.actions.app_items import AppItem
from feedhost.actions.app_pages import OffsetPages
from feedhost.actions.app_tokens import Login
from feedhost.actions.core import Core
from feedhost.actions.sidebar import Sidebar
from feedhost.store.readers.unread_counts import UnreadCounts
from feedhost.web.addresses import client_of
from feedhost.web.api.first_sync import FirstSync
from feedhost.web.api.presenting import Presented, present
from feedhost.web.api.sanitising import MOST_IN_A_PART, Sanitiser
from feedhost.web.api.streaming import JsonStream
from feedhost.web.endpoint import Endpoint
from feedhost.web.media.links import MediaLinks
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.new_tokens import NewTokens
from feedhost.web.page_queue import NamedSemaphores, PageQueue
from feedhost.web.responses import Response

T = TypeVar("T")
P = ParamSpec("P")

FEWEST_IN_A_PART = 75
PARTS_AHEAD = 4  # that are being sanitised while one is sent
LONG_ANSWERS = 6  # at once for one user, since each holds its parts in memory

Part = Iterable[tuple[AppItem, Presented]]  # reading it is work for a thread


class Api(Endpoint):
    tells_changes: bool  # `with_changes` of app_items.load_first

    def __init__(
        self, core: Core, media: MediaProxy, queue: PageQueue, new_tokens: NewTokens
    ) -> None:
        self.core = core
        self.media = media
        self.queue = queue
        self.new_tokens = new_tokens
        self.sanitiser = Sanitiser(core, queue)
        self.long_answers = NamedSemaphores(LONG_ANSWERS)
        self.unread_counts = UnreadCounts()
        self.offset_pages = OffsetPages()

    @abstractmethod
    async def answer(self, request: Any, path: list[str]) -> Response | None: ...

    async def log_in(self, request: Any, name: str | None, token: str) -> "Call":
        """Raises `app_tokens.WrongToken` or `accounts.Throttled`."""
        client = client_of(request, self.core.config)
        login = await app_tokens.log_in(self.core, name, token, client)
        await self.media.load()
        return Call(self, request, login)


class Call:
    """One request from an app that has logged in."""

    def __init__(self, api: Api, request: Any, login: Login) -> None:
        self.api = api
        self.core = api.core
        self.request = request
        self.user = login.user
        self.token = login.token
        self.now = api.core.now()
        self._asker = f"user {login.user.id}"

    @cached_property
    def address(self) -> str:
        """Of the site, without a final slash."""
        host = (self.request.getHeader(b"host") or b"localhost").decode()
        return (self.core.config.web.url or f"http://{host}").rstrip("/")

    @cached_property
    def links(self) -> MediaLinks:
        return self.api.media.app_links(self.token, self.address)

    def sidebar(self, conn: Connection) -> Sidebar:
        """Feeds and folders with their unread counts. Pass it to `load`."""
        return Sidebar(conn, self.user, self.api.unread_counts)

    async def load(
        self, work: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Read from the database. One user has one of its reader threads at most."""
        async with self.api.queue.turns[self._asker]:
            return await self.core.store.read(work, *args, **kwargs)

    async def in_turn(self, work: Callable[[], T]) -> T:
        """In a thread, outside any transaction."""
        return await self.api.queue.render(self._asker, work)

    async def item(self, item_id: int) -> AppItem | None:
        found, _ = await self._first_items([item_id])
        return found[0] if found else None

    async def _first_items(
        self, ids: Sequence[int], ready: FirstSync | None = None
    ) -> tuple[list[AppItem], int]:
        return await self.load(
            app_items.load_first,
            self.user,
            ids,
            self.core.plugins.hooks.views,
            self.now,
            with_changes=self.api.tells_changes,
            entry_of=ready.entry_of if ready else None,
        )

    async def for_each_part(
        self, ids: Sequence[int], use: Callable[[Part], Awaitable[bool]]
    ) -> None:
        """Pass on those that the user may see, in order, for as long as `use` returns True."""
        if len(ids) <= FEWEST_IN_A_PART:
            await self._for_each_part(ids, use)
        else:
            async with self.api.long_answers[self._asker]:
                await self._for_each_part(ids, use)

    async def _for_each_part(
        self, ids: Sequence[int], use: Callable[[Part], Awaitable[bool]]
    ) -> None:
        self.api.sanitiser.expect(len(ids))
        coming: deque[Deferred[Part]] = deque()
        # Each part has a cost of its own, but only several keep all the workers busy.
        size = min(max(len(ids) // (2 * PARTS_AHEAD), FEWEST_IN_A_PART), MOST_IN_A_PART)
        if ready := self.api.new_tokens.first_sync_for(self.links):
            ready.stop_filling()  # or both would sanitise the same items
            if all(map(ready.has, ids)):
                size = MOST_IN_A_PART
        done = 0
        try:
            while coming or done < len(ids):
                if done < len(ids) and len(coming) < PARTS_AHEAD:
                    found, count = await self._first_items(ids[done : done + size], ready)
                    done += count
                    if found:
                        coming.append(Deferred.fromCoroutine(self._sanitised(found, ready)))
                elif not await use(await coming.popleft()):
                    return
        finally:
            for unwanted in coming:
                unwanted.addErrback(lambda _: None)

    async def _sanitised(self, found: list[AppItem], first_sync: FirstSync | None) -> Part:
        ready = [first_sync and first_sync.presented(each.item) for each in found]
        rest = [each.item for each, made in zip(found, ready, strict=True) if not made]
        html = await self.api.sanitiser.html(self._asker, rest) if rest else []
        others = map(partial(present, self.links), rest, html)
        return zip(found, (made or next(others) for made in ready), strict=True)

    async def send_items(
        self,
        others: Mapping[str, object],
        key: str,
        ids: Sequence[int],
        shape: Callable[[AppItem, Presented], object],
    ) -> None:
        """Answer with `{**others, key: [shape(item, presented), ...]}`. `shape` runs in a thread.

        It is made in parts, no faster than the app reads, so any number of items may be asked for.
        """

        async def send(part: Part) -> bool:
            stream.write(await self.in_turn(lambda: stream.encode([*starmap(shape, part)])))
            return await stream.is_wanted()

        opening = msgspec.json.encode({**others, key: []}).removesuffix(b"]}")
        with JsonStream(self.core.reactor, self.request, opening, b"]}") as stream:
            await self.for_each_part(ids, send)


def json_response(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(value), "application/json", status, headers)
