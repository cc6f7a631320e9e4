"""What both APIs share: logging in, and work that is off the reactor and taken in turns."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec
from sqlalchemy import Connection

from feedhost.actions import app_items, app_tokens
from feedhost.actions.app_items import AppItem
from feedhost.actions.app_tokens import Login
from feedhost.actions.core import Core
from feedhost.actions.sidebar import Sidebar
from feedhost.store.engine.rows import chunks
from feedhost.store.readers.unread_counts import UnreadCounts
from feedhost.web.addresses import client_of
from feedhost.web.api.listings import Listings
from feedhost.web.api.presenting import Presenter
from feedhost.web.api.streaming import JsonStream
from feedhost.web.endpoint import Endpoint
from feedhost.web.media.proxy import MediaProxy
from feedhost.web.page_queue import PageQueue
from feedhost.web.responses import Response

T = TypeVar("T")
P = ParamSpec("P")

ITEMS_AT_ONCE = 250


class Api(Endpoint):
    def __init__(self, core: Core, media: MediaProxy) -> None:
        self.core = core
        self.media = media
        self.queue = PageQueue(core.reactor)
        self.unread_counts = UnreadCounts()
        self.listings = Listings()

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
    def presenter(self) -> Presenter:
        return Presenter(self.api.media.app_links(self.token, self.address))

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

    async def items(self, ids: Sequence[int]) -> list[AppItem]:
        """A few. For a list of any length there is `send_items`."""
        views = self.core.plugins.hooks.views
        return await self.load(app_items.load, self.user, ids, views, self.now)

    async def send_items(
        self,
        others: Mapping[str, object],
        key: str,
        ids: Sequence[int],
        shape: Callable[[AppItem], object],
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Answer with `{**others, key: [shape(item), ...]}`. `shape` runs in a thread.

        It is made in parts, no faster than the app reads, so any number of items may be asked for.
        """
        opening = msgspec.json.encode({**others, key: []}).removesuffix(b"]}")
        with JsonStream(self.request, opening, b"]}", headers) as stream:
            for part in chunks(ids, ITEMS_AT_ONCE):
                if not await stream.is_wanted():
                    return
                stream.write(await self._encoded(stream, await self.items(part), shape))

    async def _encoded(
        self, stream: JsonStream, items: list[AppItem], shape: Callable[[AppItem], object]
    ) -> bytes:
        return await self.in_turn(lambda: stream.encode([shape(each) for each in items]))


def json_response(
    value: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(msgspec.json.encode(value), "application/json", status, headers)
