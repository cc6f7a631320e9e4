"""The daemon's chat connections, and the rooms that it should be in.

Among several daemons, the one that holds a network's lock connects to it, and the others wait.
"""

import logging
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection
from twisted.internet.defer import Deferred, DeferredList

from feedhost.chat.connect import open_network
from feedhost.chat.console import Console
from feedhost.chat.network import Line, Message, Network, Offline, Rights
from feedhost.config import ChatSettings, Config
from feedhost.delivery.relaying import Relay
from feedhost.model import FeedhostError
from feedhost.net.tls import Trust
from feedhost.store import locks, rooms
from feedhost.store.job import Job
from feedhost.store.locks import NETWORK
from feedhost.store.rooms import CONSOLE
from feedhost.store.signals import Topic
from feedhost.store.threads import Store

log = logging.getLogger(__name__)


def network_of(room: str) -> str:
    return room.partition("/")[0]


class Networks:
    """Rooms are named `NETWORK/NAME` here."""

    def __init__(self, reactor: Any, store: Store) -> None:
        self.on_message: Callable[[Message], None] = lambda message: None
        self.on_room_ready: Callable[[], None] = lambda: None
        self.open: dict[str, Network] = {}
        self._reactor = reactor
        self._store = store
        self._config = Config()
        self._trust: Trust | None = None
        self._destinations: Collection[str] = ()
        self._claimed: set[str] = set()  # the networks whose locks we want
        self._wanted: dict[str, str | None] = {}  # each room's key
        self._joined: dict[str, str | None] = {}  # those that a connection of ours was given
        self._closing: dict[str, Deferred[None]] = {}
        self._troubles: dict[str, str | None] = {}  # of networks and rooms
        self._unsaved = False
        self._stopping = False
        self._joining = Job(reactor, "joining rooms", self._join_and_part)
        self._saving = Job(reactor, "noting connections", self._save_states)
        self._relay = Relay(reactor, store, self._reply, self._can_reach, self._owners_in_chat)
        store.on(Topic.ROOMS, self._joining.wake)
        store.locks.observers.append(self._follow_locks)

    def open_console(self, interactive: bool) -> None:
        self.open[CONSOLE] = Console(self._reactor, self, interactive)
        self.open[CONSOLE].start()
        self._troubles[CONSOLE] = None
        self._changed()  # to clear what a daemon that was killed left behind

    async def connect(self, config: Config) -> None:
        """Be on exactly its networks. A connection stays up unless its own settings changed."""
        self._trust = Trust(config.ca_file)
        before, self._config = self._config.chat, config
        for name, settings in before.items():
            kept = name in config.chat and settings.same_connection(config.chat[name])
            if name in self.open and not kept:
                self._close(name)
        await DeferredList(list(self._closing.values()))
        self._claim()
        self._joining.wake()

    def deliver_to(self, destinations: Collection[str]) -> None:
        """Name the plugins that take deliveries here."""
        self._destinations = destinations
        self._claim()

    async def stop(self) -> None:
        """The locks are still ours afterwards, so nobody arrives before we have left."""
        self._stopping = True
        for name in list(self.open):
            self._close(name)
        await self._joining.stop()
        await DeferredList(list(self._closing.values()))
        await self._relay.stop()
        await self._saving.stop()
        with suppress(FeedhostError):  # a daemon that is gone is not believed anyway
            await self._save_states()

    def prefix(self, network: str) -> str:
        return self._settings[network].prefix if network in self._settings else "!"

    def is_ours(self, network: str) -> bool:
        """Whether this daemon is the one that speaks on a network or to a destination."""
        return self._store.locks.holds(NETWORK + network)

    def is_in(self, room: str) -> bool:
        return self._troubles.get(room, "unknown") is None and self.is_ours(network_of(room))

    @property
    def rooms(self) -> list[str]:
        return list(self._wanted)

    async def say(self, room: str, line: Line, *, reply: bool = False) -> None:
        """`room` may also be `NETWORK/ADDRESS`, for a person.

        If another daemon is on that network, this returns once the line is left for it.
        """
        network, _, target = room.partition("/")
        if network in self.open:
            await self.open[network].say(target, line, reply=reply)
        elif self._store.shared and network in await self._store.read(self._held_by_others):
            await self._relay.leave(room, line.text)
        else:
            raise Offline(f"feedhost is not on a network called {network}")

    def tell_owners(self, text: str) -> None:
        """In private, now or when one of them next speaks."""
        log.warning("%s", text)
        present = self._owners_in_chat()
        if not present:
            self._relay.leave_for_owners(text)
        if CONSOLE in self.open and self.open[CONSOLE].owners_present():
            present.append(CONSOLE)
        for address in present:
            self._relay.tell(address, text)

    def heard(self, message: Message) -> None:
        if message.network != CONSOLE:
            if not self.is_ours(message.network):
                return  # said while we were frozen, and answered by whoever took over
            if message.rights == Rights.OWNER:
                self._relay.owner_spoke(f"{message.network}/{message.address}")
        self.on_message(message)

    def connection_changed(self, network: str, trouble: str | None) -> None:
        if network in self.open:
            self._report(network, trouble, "connected")

    def room_changed(self, network: str, room: str, trouble: str | None) -> None:
        if (name := f"{network}/{room}") in self._joined:
            self._report(name, trouble, "joined")

    @property
    def _settings(self) -> dict[str, ChatSettings]:
        return self._config.chat

    def _owners_in_chat(self) -> list[str]:
        chats = [network for name, network in self.open.items() if name != CONSOLE]
        return [f"{chat.name}/{owner}" for chat in chats for owner in chat.owners_present()]

    def _can_reach(self, place: str) -> bool:
        return self.is_in(place if place in self._wanted else network_of(place))

    async def _reply(self, place: str, text: str) -> None:
        await self.say(place, Line.of(text), reply=True)

    def _held_by_others(self, conn: Connection) -> set[str]:
        holders = locks.holders(conn, NETWORK) or {}
        return {name for name, holder in holders.items() if holder != self._store.locks.holder}

    def _claim(self) -> None:
        if self._stopping:
            return
        wanted = {CONSOLE, *self._settings, *self._destinations}
        for name in self._claimed - wanted:
            self._store.locks.drop(NETWORK + name)
        for name in wanted:
            self._store.locks.want(NETWORK + name)
        self._claimed = wanted
        self._follow_locks()

    def _follow_locks(self) -> None:
        if self._stopping:
            return
        for name in self._settings:
            if name in self.open and not self.is_ours(name):
                log.warning("%s: leaving it to another daemon", name)
                self._close(name)
            elif name not in self.open and name not in self._closing and self.is_ours(name):
                self._dial(name)
        self.on_room_ready()

    def _dial(self, name: str) -> None:
        assert self._trust
        self._note(name, "connecting")
        network = self.open[name] = open_network(
            self._reactor, name, self._settings[name], self, self._config.ca_file, self._trust
        )
        network.may_write = lambda: self.is_ours(name)
        network.start()
        self._joining.wake()

    def _close(self, name: str) -> None:
        def closed(result: Any) -> Any:
            del self._closing[name]
            self._follow_locks()
            return result

        network = self.open.pop(name)
        for each in [each for each in self._troubles if network_of(each) == name]:
            self._forget(each)
        self._closing[name] = Deferred.fromCoroutine(network.stop())
        self._closing[name].addBoth(closed)

    async def _join_and_part(self) -> None:
        stored = await self._store.read(rooms.stored)
        wanted = self._config.rooms()
        for room in stored:
            if room.joined and network_of(room.room) in self._settings:
                wanted[room.room] = room.key or wanted.get(room.room)
            elif room.joined is False and room.room in wanted:
                del wanted[room.room]
                if not self._wanted or room.room in self._wanted:
                    log.info(
                        "%s: parted by an owner, until one says: join %s", room.room, room.room
                    )
        self._wanted = wanted
        for full_name in self._joined.keys() - wanted.keys():
            network, _, name = full_name.partition("/")
            self._forget(full_name)
            self.open[network].part(name)
        for full_name, key in wanted.items() - self._joined.items():
            network, _, name = full_name.partition("/")
            if network in self.open:
                self._joined[full_name] = key
                self._note(full_name, self._troubles.get(full_name, "joining"))
                self.open[network].join(name, key)

    def _report(self, name: str, trouble: str | None, success: str) -> None:
        if self._note(name, trouble):
            (log.warning if trouble else log.info)("%s: %s", name, trouble or success)
            if trouble is None:
                self.on_room_ready()
                self._relay.wake()

    def _note(self, name: str, trouble: str | None) -> bool:
        changed = self._troubles.get(name, "") != trouble
        if changed:
            self._troubles[name] = trouble
            self._changed()
        return changed

    def _forget(self, name: str) -> None:
        self._joined.pop(name, None)
        self._troubles.pop(name, None)
        self._changed()

    def _changed(self) -> None:
        self._unsaved = True
        self._saving.wake()

    async def _save_states(self) -> None:
        states = {name: trouble for name, trouble in self._troubles.items() if name != CONSOLE}

        def save(conn: Connection) -> None:
            others, saved = self._held_by_others(conn), rooms.connection_states(conn)
            for name in saved.keys() - states.keys():
                if network_of(name) not in others:
                    rooms.forget_connections(conn, name)
            for name, trouble in states.items():
                known = name in saved and saved[name].trouble == trouble
                if network_of(name) not in others and not known:
                    rooms.note_connection(conn, name, trouble, self._reactor.seconds())

        if self._unsaved:
            self._unsaved = False
            try:
                await self._store.write(save)
            except FeedhostError:
                self._unsaved = True
                raise
