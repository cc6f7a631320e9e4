"""Which rooms to be in: those of the config, and what owners have joined and parted since."""

import logging
from collections.abc import Collection, Iterable

from feedhost.chat.network import Network
from feedhost.config import Config
from feedhost.delivery.connection_states import ConnectionStates, Phase, State
from feedhost.delivery.connections import Connections
from feedhost.reactor import Reactor
from feedhost.room import Room
from feedhost.store.announcing import rooms
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)


def wanted_rooms(config: Config, stored: Iterable[rooms.RoomSettings]) -> dict[Room, str | None]:
    """Each room, with its key."""
    wanted = {Room.parse(name): key for name, key in config.rooms().items()}
    for room in stored:
        if room.joined and room.room.network in config.chat:
            wanted[room.room] = room.key or wanted.get(room.room)
        elif room.joined is False:
            wanted.pop(room.room, None)
    return wanted


class Memberships:
    def __init__(
        self, reactor: Reactor, store: Store, connections: Connections, states: ConnectionStates
    ) -> None:
        self._store = store
        self._connections = connections
        self._states = states
        self._wanted: dict[Room, str | None] = {}
        self._given: dict[Room, tuple[Network, str | None]] = {}  # to which connection, and the key
        self._job = Job(reactor, "joining rooms", self._join_and_part)
        store.on(Topic.ROOMS, self.wake)

    @property
    def wanted(self) -> Collection[Room]:
        return self._wanted.keys()

    def wake(self) -> None:
        self._job.wake()

    async def stop(self) -> None:
        await self._job.stop()

    async def _join_and_part(self) -> None:
        stored = await self._store.read(rooms.stored)
        config, connected = self._connections.config, self._connections.open
        before, self._wanted = self._wanted, wanted_rooms(config, stored)
        for room in set(map(Room.parse, config.rooms())) - self._wanted.keys():
            if not before or room in before:
                log.info("%s: parted by an owner, until one says: join %s", room, room)
        for room in self._given.keys() - self._wanted.keys():
            self._states.forget(room)
            if self._given.pop(room)[0] is connected.get(room.network):
                connected[room.network].part(room.name)
        for room, key in self._wanted.items():
            if room.network in connected and self._given.get(room) != (
                connected[room.network],
                key,
            ):
                self._given[room] = connected[room.network], key
                if room not in self._states:
                    self._states.note(room, State(Phase.JOINING))
                connected[room.network].join(room.name, key)
