"""Answers to what a plugin's process asks of the host."""

from collections.abc import Awaitable, Callable

import msgspec
from twisted.internet.defer import Deferred, DeferredLock

from feedhost.net.urls import host_of, same_origin
from feedhost.plugin_host import conversion
from feedhost.plugin_host.lines import Lines
from feedhost.plugin_host.process import Packet, PluginFailed, Process
from feedhost.plugin_host.reporter import Reporter
from feedhost.plugin_host.services import Request, Response, Services
from feedhost.plugin_host.settings import names_server
from feedhost.plugin_host.state import State
from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.threads import in_thread


class Requests:
    def __init__(
        self, reactor: Reactor, services: Services, state: State, reporter: Reporter, lines: Lines
    ) -> None:
        self.listeners: dict[int, Callable[[object], Awaitable[object]]] = {}  # by run
        self._reactor = reactor
        self._services = services
        self._state = state
        self._reporter = reporter
        self._lines = lines
        self._searching = DeferredLock()  # so that one plugin never has all the readers

    async def answer(self, process: Process, packet: Packet) -> object:
        services = self._services
        match packet.request, packet.arguments:
            case "get_state", {"key": str(key)}:
                return await self._state.get(key)
            case "lock_state", {"key": str(key)}:
                return await self._state.lock(process, key)
            case "unlock_state", {"key": str(key), "value": str() | None as value, "save": save}:
                await self._state.unlock(process, key, value, save)
            case "say", {"room": str(room), "text": str(text)}:
                await services.say(room, conversion.line(text))
            case "queue_line", {"room": str(room), "text": str(text)}:
                self._lines.add(room, conversion.line(text))
            case "tell_owners", {"text": str(text)}:
                self._reporter.note(text)
            case "log", {"text": str(text)}:
                self._reporter.printed(text.encode())
            case "fetch", {"request": request, "timeout": int(seconds) | float(seconds)}:
                return await self._fetch(
                    process, packet.call, msgspec.convert(request, Request), seconds
                )
            case "connection_settings", _:
                return services.connection_settings()
            case "search", {"query": str(query), "room": str() | None as where, "limit": int(most)}:
                most = max(0, min(most, limits.SEARCH_RESULTS))
                async with self._searching:
                    found = await services.search(query, where, most)
                return [conversion.item(item) for item in found]
            case "item", {"reference": int() | str() as reference}:
                item = await services.item(reference)
                return item and conversion.item(item)
            case "revise", {"number": int(number), "changes": dict(changes)}:
                if changes and (item := await services.item(number)):
                    await services.revise(number, conversion.changed(item.entry, changes))
            case "subscribe", {"room": str(room), "url": str(url), "name": str() | None as name}:
                return await services.subscribe(room, url, name)
            case "emit", {"feed": str(feed), "document": dict(found), "private": bool(private)}:
                document = await in_thread(self._reactor, conversion.document, "", found)
                assert document
                running = None if packet.call is None else process.calls.get(packet.call)
                from_hook = running is not None and running.kind in ("before_store", "after_store")
                await services.emit(process.package.name, feed, document, private, from_hook)
            case "report", {"run": int(run), "event": event} if run in self.listeners:
                return await self.listeners[run](event)
            case "report", _:
                raise PluginFailed("plugin_host.connection_ended")
            case _:
                raise PluginFailed("plugin_host.wrong_type", request=packet.request)
        return None

    async def _fetch(
        self, process: Process, call: int | None, request: Request, seconds: float
    ) -> Response:
        running = None if call is None else process.calls.get(call)
        # Any reader can have a view called on a link of their own making.
        for_a_reader = running is not None and running.kind == "view"
        trusted = not for_a_reader and names_server(process.setup.settings, request.url)
        if running:
            trusted = trusted or same_origin(running.trusted or "", request.url)
            # A slow server must read as a failed fetch, never as a plugin that hangs.
            if running.timeout:
                left = running.timeout.getTime() - self._reactor.seconds()
                seconds = min(seconds, left - limits.FETCH_MARGIN)
        host = host_of(request.url)
        late = (
            PluginFailed("plugin_host.host_too_slow", host=host)
            if host
            else PluginFailed("plugin_host.server_too_slow")
        )
        if seconds <= 0:
            raise late
        fetching = Deferred.fromCoroutine(self._services.fetch(request, trusted))
        timeout = self._reactor.callLater(seconds, fetching.cancel)
        try:
            return await fetching
        except Exception:
            if not timeout.active():
                raise late from None
            raise
        finally:
            if timeout.active():
                timeout.cancel()
