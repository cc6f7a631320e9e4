"""The daemon's chat connections, and the rooms that it should be in."""

import logging
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection
from twisted.internet.defer import Deferred, DeferredList

from feedhost.chat.connect import open_network
from feedhost.chat.console import Console
from feedhost.chat.network import Line, Message, Network, Offline, Rights
from feedhost.config import ChatSettings, Config
from feedhost.model import FeedhostError
from feedhost.net.tls import Trust
from feedhost.store import rooms
from feedhost.store.job import Job
from feedhost.store.rooms import CONSOLE
from feedhost.store.signals import Topic
from feedhost.store.threads import Store

log = logging.getLogger(__name__)

MOST_UNTOLD = 20


class Networks:
    """Rooms are named `NETWORK/NAME` here."""

    def __init__(self, reactor: Any, store: Store) -> None:
        self.on_message: Callable[[Message], None] = lambda message: None
        self.on_room_ready: Callable[[], None] = lambda: None
        self.open: dict[str, Network] = {}
        self._reactor = reactor
        self._store = store
        self._settings: dict[str, ChatSettings] = {}
        self._wanted: dict[str, str | None] = {}  # each room's key
        self._troubles: dict[str, str | None] = {}  # of networks and rooms
        self._unsaved: set[str] = set()
        self._untold: list[str] = []
        self._joining = Job(reactor, "joining rooms", self._join_and_part)
        self._saving = Job(reactor, "noting connections", self._save_states)
        store.on(Topic.ROOMS, self._joining.wake)

    def open_console(self, interactive: bool) -> None:
        self.open[CONSOLE] = Console(self._reactor, self, interactive)
        self.open[CONSOLE].start()
        self._troubles[CONSOLE] = None

    async def connect(self, config: Config) -> None:
        """Be on exactly its networks. A connection stays up unless its own settings changed."""
        wanted, trust = config.chat, Trust(config.ca_file)
        for name, settings in list(self._settings.items()):
            if name not in wanted or not settings.same_connection(wanted[name]):
                await self._close(name)
        for name, settings in wanted.items():
            self._settings[name] = settings
            if name not in self.open:
                self._note(name, "connecting")
                self.open[name] = open_network(
                    self._reactor, name, settings, self, config.ca_file, trust
                )
                self.open[name].start()
        self._joining.wake()

    async def stop(self) -> None:
        await self._joining.stop()
        await DeferredList([Deferred.fromCoroutine(self._close(name)) for name in list(self.open)])
        await self._saving.stop()
        await self._save_states()

    def prefix(self, network: str) -> str:
        return self._settings[network].prefix if network in self._settings else "!"

    def is_in(self, room: str) -> bool:
        return self._troubles.get(room, "unknown") is None

    @property
    def rooms(self) -> list[str]:
        return list(self._wanted)

    async def say(self, room: str, line: Line, *, reply: bool = False) -> None:
        """`room` may also be `NETWORK/ADDRESS`, for a person."""
        network, _, target = room.partition("/")
        if network not in self.open:
            raise Offline(f"feedhost is not on a network called {network}")
        await self.open[network].say(target, line, reply=reply)

    def tell_owners(self, text: str) -> None:
        """In private, now or when one of them next speaks."""
        log.warning("%s", text)
        present = [f"{n.name}/{owner}" for n in self.open.values() for owner in n.owners_present()]
        if not present:
            self._untold = [*self._untold, text][-MOST_UNTOLD:]
        for address in present:
            Deferred.fromCoroutine(self._tell(address, text))

    def heard(self, message: Message) -> None:
        if message.rights == Rights.OWNER:
            while self._untold:
                address = f"{message.network}/{message.address}"
                Deferred.fromCoroutine(self._tell(address, self._untold.pop(0)))
        self.on_message(message)

    def connection_changed(self, network: str, trouble: str | None) -> None:
        if network in self.open and self._note(network, trouble):
            (log.warning if trouble else log.info)("%s: %s", network, trouble or "connected")

    def room_changed(self, network: str, room: str, trouble: str | None) -> None:
        name = f"{network}/{room}"
        if name in self._wanted and self._note(name, trouble):
            (log.warning if trouble else log.info)("%s: %s", name, trouble or "joined")
            if trouble is None:
                self.on_room_ready()

    async def _tell(self, address: str, text: str) -> None:
        try:
            await self.say(address, Line.of(text), reply=True)
        except FeedhostError as error:
            log.info("could not tell %s: %s", address, error)

    async def _close(self, name: str) -> None:
        network = self.open.pop(name)
        self._settings.pop(name, None)
        for each in [name, *(room for room in self._wanted if room.startswith(f"{name}/"))]:
            self._forget(each)
        await network.stop()

    async def _join_and_part(self) -> None:
        stored = await self._store.read(rooms.stored)
        wanted = Config(chat=self._settings).rooms()
        for room in stored:
            if room.joined and room.room.partition("/")[0] in self._settings:
                wanted[room.room] = room.key or wanted.get(room.room)
            elif room.joined is False and room.room in wanted:
                del wanted[room.room]
        for full_name in self._wanted.keys() - wanted.keys():
            network, _, name = full_name.partition("/")
            self._forget(full_name)
            self.open[network].part(name)
        for full_name, key in wanted.items() - self._wanted.items():
            network, _, name = full_name.partition("/")
            self._wanted[full_name] = key
            self._note(full_name, self._troubles.get(full_name, "joining"))
            self.open[network].join(name, key)

    def _note(self, name: str, trouble: str | None) -> bool:
        changed = self._troubles.get(name, "") != trouble
        if changed:
            self._troubles[name] = trouble
            self._unsaved.add(name)
            self._saving.wake()
        return changed

    def _forget(self, name: str) -> None:
        self._wanted.pop(name, None)
        self._troubles.pop(name, None)
        self._unsaved.add(name)
        self._saving.wake()

    async def _save_states(self) -> None:
        names, self._unsaved = self._unsaved, set()
        states = {name: self._troubles[name] for name in names if name in self._troubles}

        def save(conn: Connection) -> None:
            for name in names - states.keys():
                rooms.forget_connections(conn, name)
            for name, trouble in states.items():
                rooms.note_connection(conn, name, trouble, self._reactor.seconds())

        try:
            await self._store.write(save)
        except FeedhostError:
            self._unsaved |= names
            raise
