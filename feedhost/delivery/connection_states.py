"""How each network and room is doing, and the copy of that which `status` reads."""

from contextlib import suppress
from enum import Enum

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor
from feedhost.store.announcing import rooms
from feedhost.store.announcing.rooms import CONSOLE
from feedhost.store.engine import locks
from feedhost.store.engine.job import Job
from feedhost.store.engine.threads import Store


class Phase(Enum):
    CONNECTING = "connecting"
    JOINING = "joining"
    UP = "up"
    DOWN = "down"


class State(Struct, frozen=True):
    phase: Phase
    reason: str | None = None  # why it is down

    @property
    def trouble(self) -> str | None:
        """The words that `status` shows."""
        return None if self.phase is Phase.UP else self.reason or self.phase.value


def network_of(room: str) -> str:
    return room.partition("/")[0]


def held_by_others(conn: Connection, us: str) -> set[str]:
    """The networks that other daemons are on."""
    holders = locks.holders(conn, locks.NETWORK) or {}
    return {name for name, holder in holders.items() if holder != us}


class ConnectionStates:
    """A name here is a `NETWORK` or a `NETWORK/ROOM`."""

    def __init__(self, reactor: Reactor, store: Store) -> None:
        self._reactor = reactor
        self._store = store
        self._states: dict[str, State] = {}
        self._unsaved = False
        self._saving = Job(reactor, "noting connections", self._save)

    def __contains__(self, name: str) -> bool:
        return name in self._states

    def is_up(self, name: str) -> bool:
        return name in self._states and self._states[name].phase is Phase.UP

    def note(self, name: str, state: State) -> bool:
        """Whether this is a change."""
        changed = self._states.get(name) != state
        if changed:
            self._states[name] = state
            self._changed()
        return changed

    def forget(self, name: str) -> None:
        """A room, or a network and all its rooms."""
        self._states.pop(name, None)
        if name == network_of(name):
            for room in [each for each in self._states if network_of(each) == name]:
                del self._states[room]
        self._changed()

    async def stop(self) -> None:
        await self._saving.stop()
        with suppress(FeedhostError):  # the states of a daemon that is gone are ignored anyway
            await self._save()

    def _changed(self) -> None:
        self._unsaved = True
        self._saving.wake()

    async def _save(self) -> None:
        """Also deletes what a daemon that was killed left behind."""
        troubles = {name: state.trouble for name, state in self._states.items() if name != CONSOLE}

        def save(conn: Connection) -> None:
            others = held_by_others(conn, self._store.locks.holder)
            saved = rooms.connection_states(conn)
            for name in saved.keys() - troubles.keys():
                if network_of(name) not in others:
                    rooms.forget_connections(conn, name)
            for name, trouble in troubles.items():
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
