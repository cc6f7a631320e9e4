"""What plugins may ask of the host, answered by the same actions that users reach."""

from collections.abc import Callable, Sequence

from sqlalchemy import Connection

from feedhost.actions import plugin_feeds, search, subscribing
from feedhost.actions.core import Core
from feedhost.chat.kinds import fold_room
from feedhost.chat.network import Line
from feedhost.model import Document, Entry, Item
from feedhost.net import exchange
from feedhost.plugin_host.services import Request, Response
from feedhost.problems import Problem
from feedhost.query.syntax import check_search_size, parse_search
from feedhost.room import Room
from feedhost.store.announcing import subscriptions
from feedhost.store.content import items
from feedhost.store.engine.time_limit import TimeLimit
from feedhost.store.plugins import plugin_state
from feedhost.store.search import queries


class PluginServices:
    def __init__(self, core: Callable[[], Core], fires_timers: bool) -> None:
        """The core is asked for on use, since it holds the registry that holds these services."""
        self._core = core
        self._fires_timers = fires_timers

    @property
    def core(self) -> Core:
        return self._core()

    async def say(self, room: str, text: str) -> None:
        networks = self.core.networks
        # A room's name may be typed in any case, but a person's address is left as it is.
        folded = Room.parse(fold_room(self.core.config, room))
        await networks.say(folded if folded in networks.rooms else Room.parse(room), Line.of(text))

    async def fetch(self, request: Request, trusted: bool) -> Response:
        headers = tuple(request.headers.items())
        response = await self.core.fetcher.client.fetch(
            exchange.Request(
                request.url, headers, trusted=trusted, method=request.method, body=request.body
            )
        )
        return Response(response.url, response.status, response.headers, response.body)

    def connection_settings(self) -> dict[str, str | None]:
        config = self.core.config
        return {"ca_file": config.ca_file, "proxy": config.fetch.proxy}

    async def search(self, query: str, room: str | None, limit: int) -> Sequence[Item]:
        where = None if room is None else Room.parse(room)

        def read(conn: Connection) -> list[Item]:
            if not query and where is not None:
                return items.latest(conn, subscriptions.feed_ids(conn, where), limit)
            check_search_size(parsed := parse_search(query))
            time_limit = TimeLimit(search.SEARCH_SECONDS)
            return items.get(
                conn, queries.search(conn, parsed, where, limit, time_limit=time_limit)
            )

        # Anyone in a room can make a plugin search it, so that counts as the room's turn.
        askers = (f"plugins in {room}", room) if room else ("plugins",)
        return await self.core.store.search(askers, read)

    async def item(self, reference: int | str) -> Item | None:
        def read(conn: Connection) -> Item | None:
            item_id = items.id_by_link(conn, reference) if isinstance(reference, str) else reference
            return next(iter(items.get(conn, [item_id or 0])), None)

        return await self.core.store.read(read)

    async def subscribe(self, room: str, url: str, name: str | None) -> str:
        most = self.core.config.announce.max_subscriptions
        made = await subscribing.subscribe(
            self.core, Room.parse(room), url, trusted=False, name=name, most=most
        )
        return made.name

    async def revise(self, item_id: int, entry: Entry) -> None:
        await self.core.store.write(items.rewrite, {item_id: entry}, revised=True)

    async def emit(
        self, plugin: str, feed: str, document: Document, private: bool, from_item_hook: bool
    ) -> None:
        await plugin_feeds.emit(
            self.core, plugin, feed, document, private=private, from_item_hook=from_item_hook
        )

    async def get_state(self, plugin: str, key: str) -> str | None:
        return await self.core.store.read(plugin_state.get, plugin, key)

    async def set_state(self, plugin: str, key: str, value: str | None, writer: str) -> None:
        def put(conn: Connection) -> None:
            self.core.store.locks.check(conn, f"state:{plugin}:{key}")
            plugin_state.put(conn, plugin, key, value, writer)

        await self.core.store.write(put)

    async def hold_state(self, plugin: str, key: str) -> None:
        await self.core.store.locks.acquire(f"state:{plugin}:{key}")

    def release_state(self, plugin: str, key: str) -> None:
        self.core.store.locks.drop(f"state:{plugin}:{key}")

    async def claim_timer(self, plugin: str, timer: str, due: float) -> bool:
        if not self._fires_timers:
            return False
        return await self.core.store.write(plugin_state.claim_timer, plugin, timer, due)

    def tell_owners(self, notice: Problem) -> None:
        self.core.networks.tell_owners(notice)
