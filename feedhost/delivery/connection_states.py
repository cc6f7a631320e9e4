"""How each network and room is doing, and the copy of that which `status` reads."""

from contextlib import suppress
from enum import Enum

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import rooms
from feedhost.store.engine import lock_holders
from feedhost.store.engine.job import Job
from feedhost.store.engine.threads import Store


class Phase(Enum):
    CONNECTING = "connecting"
    JOINING = "joining"
    UP = "up"
    DOWN = "down"


_UNDER_WAY = {
    Phase.CONNECTING: Problem("delivery.connecting"),
    Phase.JOINING: Problem("delivery.joining"),
}


class State(Struct, frozen=True):
    phase: Phase
    reason: Problem | None = None  # why it is down

    @property
    def problem(self) -> Problem | None:
        """What `status` shows."""
        return self.reason or _UNDER_WAY.get(self.phase)


def held_by_others(conn: Connection, us: str) -> set[str]:
    """The networks that other daemons are on."""
    holders = lock_holders.holders(conn, lock_holders.NETWORK) or {}
    return {name for name, holder in holders.items() if holder != us}


class ConnectionStates:
    """A name here is a room or a whole network."""

    def __init__(self, reactor: Reactor, store: Store) -> None:
        self._reactor = reactor
        self._store = store
        self._states: dict[Room, State] = {}
        self._unsaved = False
        self._saving = Job(reactor, "noting connections", self._save)

    def __contains__(self, name: Room) -> bool:
        return name in self._states

    def is_up(self, name: Room) -> bool:
        return name in self._states and self._states[name].phase is Phase.UP

    def note(self, name: Room, state: State) -> bool:
        """Whether this is a change."""
        changed = self._states.get(name) != state
        if changed:
            self._states[name] = state
            self._changed()
        return changed

    def forget(self, name: Room) -> None:
        """A room, or a network and all its rooms."""
        self._states.pop(name, None)
        if not name.name:
            for room in [each for each in self._states if each.network == name.network]:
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
        problems = {
            name: state.problem for name, state in self._states.items() if name != CONSOLE_ROOM
        }

        def save(conn: Connection) -> None:
            others = held_by_others(conn, self._store.locks.holder)
            saved = rooms.connection_states(conn)
            for name in saved.keys() - problems.keys():
                if name.network not in others:
                    rooms.forget_connections(conn, name)
            for name, problem in problems.items():
                known = name in saved and saved[name].trouble == problem
                if name.network not in others and not known:
                    rooms.note_connection(conn, name, problem, self._reactor.seconds())

        if self._unsaved:
            self._unsaved = False
            try:
                await self._store.write(save)
            except FeedhostError:
                self._unsaved = True
                raise
