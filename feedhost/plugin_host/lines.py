"""Lines that a plugin does not wait for: in order, and kept while their room is out of reach."""

from collections.abc import Awaitable, Callable
from functools import partial

from twisted.internet.task import deferLater

from feedhost.chat.network import Offline, Refused
from feedhost.plugin_host.background import Backlog, Job
from feedhost.plugin_host.process import PluginFailed
from feedhost.plugin_host.reporter import Reporter
from feedhost.plugin_host.services import Services
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.sdk import limits

MAX_ROOMS = 1000  # that one plugin has lines waiting for


class Lines:
    def __init__(
        self,
        reactor: Reactor,
        services: Services,
        reporter: Reporter,
        attempt: Callable[[Job], Awaitable[None]],
    ) -> None:
        self.closed = False
        self._reactor = reactor
        self._services = services
        self._reporter = reporter
        self._attempt = attempt
        self._rooms: dict[str, Backlog] = {}

    def add(self, room: str, text: str) -> None:
        if room not in self._rooms:
            if len(self._rooms) >= MAX_ROOMS:
                self._rooms = {name: lines for name, lines in self._rooms.items() if lines}
            if len(self._rooms) >= MAX_ROOMS:
                raise PluginFailed("plugin_host.too_many_rooms", limit=MAX_ROOMS)
            problem = Problem("plugin_host.misses_lines", {"room": room})
            overflowed = partial(self._reporter.tell, problem)
            self._rooms[room] = Backlog(self._attempt, overflowed)
        until = self._reactor.seconds() + limits.LINE_TIMEOUT
        self._rooms[room].add(partial(self._say, room, text, until))

    async def _say(self, room: str, text: str, until: float) -> None:
        told = False
        while not self.closed:
            if self._reactor.seconds() > until:
                minutes = limits.LINE_TIMEOUT / 60
                raise Offline("plugin_host.lines_dropped", room=room, minutes=minutes)
            try:
                await self._services.say(room, text)
                return
            except Refused as refusal:
                raise Refused("plugin_host.line_refused", room=room, cause=refusal) from None
            except Offline as error:
                if not told:
                    waiting = Problem("plugin_host.lines_waiting", {"room": room}, error.problem)
                    self._reporter.tell(waiting, about=room)
                told = True
            await deferLater(self._reactor, limits.LINE_RETRY)
