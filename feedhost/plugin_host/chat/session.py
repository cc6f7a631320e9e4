"""What is known of a plugin's connection. It outlasts a swap, with the lines that wait in it."""

import math
from collections.abc import Callable

from msgspec import Struct

from feedhost.chat.network import Offline, Refused
from feedhost.chat.pacing import Outgoing
from feedhost.chat.session import (
    SIGN_IN_TIMEOUT,
    HangUp,
    Room,
    Session,
    Settled,
    SignedIn,
    Write,
)
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem

AT_ONCE = 8  # joins, and lines, that the plugin is working on
LONGEST_HOLD = 3600.0  # seconds, whatever the server asks for


class Join(Struct, frozen=True):
    room: Room


class Part(Struct, frozen=True):
    name: str


class PluginSession(Session[Room]):
    """Each `Write` holds a `Join`, a `Part` or an `Outgoing`."""

    def __init__(self, network: str, settings: ChatSettings, clock: Callable[[], float]) -> None:
        super().__init__(network, settings, clock)
        self.rooms: dict[str, Room] = {}
        self._account: str | None = None
        self._owners: list[str] = []
        self._joining: set[Room] = set()
        self._shut: set[str] = set()  # rooms whose last join failed
        self._parting: list[str] = []
        self._sending: dict[str, Outgoing] = {}  # one line for each target, to keep their order
        self._again: list[Outgoing] = []  # those of them that the server asked us to wait with
        self._held_until = 0.0
        self._swapping_since: float | None = None

    @property
    def has_tried_all_rooms(self) -> bool:
        return self._swapping_since is None and not any(map(self._awaits_join, self.rooms))

    def connected(self, nick: str, account: str | None, owners: list[str]) -> None:
        self.nick, self._account, self._owners = nick, account, owners
        if self._swapping_since is not None:
            self.rooms = {name: Room(name, room.key) for name, room in self.rooms.items()}
            self._swapping_since = None
        if not self.signed_in:
            self.signed_in = True
            self._emit(SignedIn())

    def swapping(self) -> None:
        """Lines wait until the next version is connected, and in their room."""
        self._swapping_since = self._clock()

    def join(self, name: str, key: str | None) -> None:
        if name in self._parting:
            self._parting.remove(name)
        if name not in self.rooms or self.rooms[name].key != key:
            self.rooms[name] = Room(name, key)

    def part(self, name: str) -> None:
        if self.rooms.pop(name, None):
            self._parting.append(name)
            self._shut.discard(name)
            self._give_up(name)

    def joined(self, room: Room, trouble: Problem | None, wait: float | None = None) -> None:
        self._joining.discard(room)
        if self.rooms.get(room.name) is not room:
            return
        if trouble:
            self.left(room.name, trouble)
            room.join_at = max(room.join_at, self._clock() + min(wait or 0, LONGEST_HOLD))
        else:
            self._shut.discard(room.name)
            self._entered(room)

    def left(self, name: str, reason: Problem) -> None:
        if room := self.rooms.get(name):
            self._shut.add(name)
            self._shut_out(room, reason)
            self._give_up(name)

    def say(self, outgoing: Outgoing) -> None:
        if outgoing.target in self._shut:
            raise Offline("plugin_host.not_in_room", room=outgoing.target)
        self.queue.add(outgoing)

    def said(self, outgoing: Outgoing, error: Offline | Refused | None) -> None:
        del self._sending[outgoing.target]
        self._emit(Settled(outgoing, error))

    def hold(self, outgoing: Outgoing, seconds: float) -> None:
        self._held_until = max(self._held_until, self._clock() + min(seconds, LONGEST_HOLD))
        self._again.append(outgoing)

    def owners_present(self) -> list[str]:
        return self._owners

    def account(self) -> str | None:
        return self._account

    def confirmation(self) -> Problem:
        return Problem("plugin_host.confirmed_by_plugin")

    def _advance(self) -> None:
        if self._swapping_since is not None:
            if self._due(self._swapping_since + SIGN_IN_TIMEOUT):
                self._emit(HangUp(Problem("chat.not_let_in", {"seconds": SIGN_IN_TIMEOUT})))
            return
        while self._parting:
            self._emit(Write(Part(self._parting.pop(0))))
        for room in self.rooms.values():
            if len(self._joining) >= AT_ONCE:
                break
            if not room.joined and room not in self._joining and self._due(room.join_at):
                self._joining.add(room)
                self._emit(Write(Join(room)))
        while outgoing := self._next_line():
            self._sending[outgoing.target] = outgoing
            self._pace.spend(self._clock(), not outgoing.dry_run)
            self._emit(Write(outgoing))

    def _next_line(self) -> Outgoing | None:
        waiting = self._again or self.queue
        if not waiting or not self._due(max(self._held_until, self._pace.ready_at)):
            return None
        if again := next((o for o in self._again if not self._awaits_join(o.target)), None):
            self._again.remove(again)
            return again
        if len(self._sending) >= AT_ONCE:
            return None
        return self.queue.take_unless(lambda to: to in self._sending or self._awaits_join(to))

    def _awaits_join(self, target: str) -> bool:
        return target in self.rooms and not self.rooms[target].joined and target not in self._shut

    def _give_up(self, name: str) -> None:
        for outgoing in self.queue.withdraw(lambda target: target == name):
            self._emit(Settled(outgoing, Offline("plugin_host.not_in_room", room=name)))

    def _write_ping(self) -> None:
        """The plugin watches over its own connection."""

    def _patience(self) -> float:
        return math.inf
