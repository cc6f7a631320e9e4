"""The daemon's chat connections, and the locks that entitle it to them.

Among several daemons, the one that holds a network's lock connects to it, and the others wait.
"""

import logging
from collections.abc import Callable, Collection
from typing import Any

from twisted.internet.defer import Deferred, DeferredList

from feedhost.chat.console import Console
from feedhost.chat.network import Listener, Network
from feedhost.config import Config
from feedhost.delivery.connection_states import ConnectionStates, Phase, State
from feedhost.net.tls import Trust
from feedhost.plugin_host.chat.kinds import AllKinds
from feedhost.reactor import Reactor
from feedhost.room import CONSOLE, CONSOLE_ROOM, Room
from feedhost.store.engine.lock_holders import NETWORK
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)


class Connections:
    def __init__(
        self,
        reactor: Reactor,
        store: Store,
        kinds: AllKinds,
        states: ConnectionStates,
        listener: Listener,
        opened: Callable[[], None],
        locks_changed: Callable[[], None],
    ) -> None:
        self.open: dict[str, Network] = {}
        self.config = Config()
        self._reactor = reactor
        self._locks = store.locks
        self._kinds = kinds
        self._states = states
        self._listener = listener
        self._opened = opened
        self._locks_changed = locks_changed
        self._trust: Trust | None = None
        self._destinations: Collection[str] = ()
        self._claimed: set[str] = set()  # the networks whose locks we want
        self._closing: dict[str, Deferred[None]] = {}
        self._stopping = False
        store.locks.observers.append(self._follow_locks)

    def open_console(self, interactive: bool) -> None:
        self.open[CONSOLE] = Console(self._reactor, self._listener, interactive)
        self.open[CONSOLE].start()
        self._states.note(CONSOLE_ROOM, State(Phase.UP))

    async def connect(self, config: Config) -> None:
        """Be on exactly its networks. A connection stays up unless its own settings changed."""
        self._trust = Trust(config.ca_file)
        before, self.config = self.config.chat, config
        for name, settings in before.items():
            kept = name in config.chat and settings.same_connection(config.chat[name])
            if name in self.open and not kept:
                self._close(name)
            elif name in self.open:
                self.open[name].start()  # if it was refused, the cure may lie with the server
        await DeferredList(list(self._closing.values()))
        self._claim()

    def deliver_to(self, destinations: Collection[str]) -> None:
        self._destinations = destinations
        self._claim()

    async def stop(self) -> None:
        """The locks are still ours afterwards, so nobody arrives before we have left."""
        self._stopping = True
        for name in list(self.open):
            self._close(name)
        await DeferredList(list(self._closing.values()))

    def is_ours(self, network: str) -> bool:
        return self._locks.holds(NETWORK + network)

    def _claim(self) -> None:
        if self._stopping:
            return
        wanted = {CONSOLE, *self.config.chat, *self._destinations}
        for name in self._claimed - wanted:
            self._locks.drop(NETWORK + name)
        for name in wanted:
            self._locks.want(NETWORK + name)
        self._claimed = wanted
        self._follow_locks()

    def _follow_locks(self) -> None:
        if self._stopping:
            return
        for name in self.config.chat:
            if name in self.open and not self.is_ours(name):
                log.warning("%s: leaving it to another daemon", name)
                self._close(name)
            elif name not in self.open and name not in self._closing and self.is_ours(name):
                self._open(name)
        self._locks_changed()

    def _open(self, name: str) -> None:
        assert self._trust
        settings = self.config.chat[name]
        self._states.note(Room.whole_network(name), State(Phase.CONNECTING))
        self.open[name] = self._kinds.open(name, settings, self._listener, self._trust)
        self.open[name].start()
        self._opened()

    def _close(self, name: str) -> None:
        def closed(result: Any) -> Any:
            del self._closing[name]
            self._follow_locks()
            return result

        network = self.open.pop(name)
        self._states.forget(Room.whole_network(name))
        self._closing[name] = Deferred.fromCoroutine(network.stop())
        self._closing[name].addBoth(closed)
