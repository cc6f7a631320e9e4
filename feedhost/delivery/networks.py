"""Chat as the rest of the daemon uses it."""

import logging
from collections.abc import Collection, Mapping

from feedhost.chat.kinds import kind_of
from feedhost.chat.network import Line, Message, Network, Offline, Rights, is_lasting
from feedhost.config import Config
from feedhost.delivery.connection_states import (
    ConnectionStates,
    Phase,
    State,
    held_by_others,
)
from feedhost.delivery.connections import Connections
from feedhost.delivery.languages import Languages
from feedhost.delivery.memberships import Memberships
from feedhost.delivery.relaying import Relay
from feedhost.language import speaking
from feedhost.observers import Observers
from feedhost.plugin_host.chat.kinds import AllKinds
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.room import CONSOLE, CONSOLE_ROOM, Room
from feedhost.store.announcing import heard, rooms
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)


class Networks:
    is_checking = False

    def __init__(self, reactor: Reactor, store: Store, kinds: AllKinds) -> None:
        self.kinds = kinds
        self.messages = Observers[[Message]]()
        self.room_ready = Observers[[]]()  # a room or a destination may have become reachable
        self._reactor = reactor
        self._store = store
        self._states = ConnectionStates(reactor, store)
        self._connections = Connections(
            reactor, store, kinds, self._states, self, self._opened, self.room_ready.notify
        )
        self._memberships = Memberships(reactor, store, self._connections, self._states)
        self._relay = Relay(reactor, store, self._reply, self._can_reach, self._owners_in_chat)
        self.languages = Languages(reactor, store)

    @property
    def open(self) -> Mapping[str, Network]:
        return self._connections.open

    @property
    def rooms(self) -> list[Room]:
        return list(self._memberships.wanted)

    def open_console(self, interactive: bool) -> None:
        self._connections.open_console(interactive)

    async def connect(self, config: Config) -> None:
        """Be on exactly its networks, and in its rooms."""
        await self._connections.connect(config)
        self._memberships.wake()

    def deliver_to(self, destinations: Collection[str]) -> None:
        """Name the plugins that take deliveries here."""
        self._connections.deliver_to(destinations)

    async def stop(self) -> None:
        await self._connections.stop()
        await self._memberships.stop()
        await self._relay.stop()
        await self.languages.stop()
        await self._states.stop()

    def prefix(self, network: str) -> str:
        settings = self._connections.config.chat.get(network)
        return settings.prefix if settings else "!"

    def is_ours(self, network: str) -> bool:
        """Whether this daemon is the one that speaks on a network or to a destination."""
        return self._connections.is_ours(network)

    def is_in(self, room: Room) -> bool:
        return self._states.is_up(room) and self.is_ours(room.network)

    async def say(self, room: Room, line: Line, *, reply: bool = False) -> None:
        """`room` may also be a person.

        If another daemon is on that network, this returns once the line is left for it.
        """
        store, network = self._store, room.network
        if network in self.open:
            await self.open[network].say(room.name, line, reply=reply)
        elif store.shared and network in await store.read(held_by_others, store.locks.holder):
            await self._relay.leave(room, line.text)
        else:
            raise Offline("delivery.no_such_network", network=network or room)

    def tell_owners(self, notice: Problem) -> None:
        """In private, now or when one of them next speaks, and each in their own language."""
        log.warning("%s", notice)
        present = self._owners_in_chat()
        if not present:
            self._relay.leave_for_owners(notice)
        if CONSOLE in self.open and self.open[CONSOLE].owners_present():
            present.append(CONSOLE_ROOM)
        for address in present:
            self._relay.tell(address, notice)

    def heard(self, message: Message) -> None:
        if message.network != CONSOLE:
            if not self.is_ours(message.network):
                return  # said while we were frozen, and answered by whoever took over
            if message.rights == Rights.OWNER:
                self._relay.owner_spoke(Room.on(message.network, message.address))
        self.messages.notify(message)

    def connection_changed(self, network: str, trouble: Problem | None) -> None:
        self._report(Room.whole_network(network), trouble, "connected")

    def room_changed(self, network: str, room: str, trouble: Problem | None) -> None:
        self._report(Room.on(network, room), trouble, "joined")

    async def is_new(self, network: str, message_id: str) -> bool:
        return await self._store.write(heard.is_new, network, message_id, self._reactor.seconds())

    async def invited(self, network: str, room: str) -> None:
        kind_of(self._connections.config.chat[network]).check_room(room)
        self.kinds.check_room(self._connections.config, Room.on(network, room))
        await self._store.write(
            lambda conn: rooms.change(conn, Room.on(network, room), joined=True)
        )

    def _report(self, name: Room, problem: Problem | None, success: str) -> None:
        state = State(Phase.UP) if problem is None else State(Phase.DOWN, problem)
        if name in self._states and self._states.note(name, state):  # else it has been left
            if problem and is_lasting(problem):
                self.tell_owners(Problem("general.about", {"name": str(name)}, problem))
            else:
                (log.warning if problem else log.info)("%s: %s", name, problem or success)
            if state.phase is Phase.UP:
                self.room_ready.notify()
                self._relay.wake()

    def _opened(self) -> None:
        self._memberships.wake()

    def _owners_in_chat(self) -> list[Room]:
        chats = [network for name, network in self.open.items() if name != CONSOLE]
        return [Room.on(chat.name, owner) for chat in chats for owner in chat.owners_present()]

    def _can_reach(self, place: Room) -> bool:
        return self.is_in(
            place if place in self._memberships.wanted else Room.whole_network(place.network)
        )

    async def _reply(self, place: Room, notice: Problem) -> None:
        with speaking(self.languages.of(place)):
            line = Line.of(notice.shown())
        await self.say(place, line, reply=True)
