"""The rooms that we are in: their names, joining and upgrades, and which are direct chats."""

from collections.abc import Callable
from threading import Lock

from feedhost.sdk import Chat, PluginError, Refused

from .homeserver import Rejected
from .records import Records
from .room_state import RoomState
from .sign_in import Login

JOIN_SECONDS = 80  # a large room on another server is slow to join
MOST_UPGRADES = 20


class Rooms:
    """A room has a name if the host asked for it. One without a name may be a direct chat."""

    def __init__(self, chat: Chat, login: Login, records: Records) -> None:
        self._chat, self._server, self._us = chat, login.server, login.user
        self._records = records
        self.states: dict[str, RoomState] = {}  # by room id
        self._ids: dict[str, str] = records.get("rooms")  # by name
        self._last_spoken_in: dict[str, str] = {}  # by user
        self._naming, self._opening = Lock(), Lock()

    def name_of(self, room_id: str) -> str | None:
        return next((name for name, each in self._ids.items() if each == room_id), None)

    def is_known(self, name: str) -> bool:
        return name in self._ids

    def operated_by(self, user: str) -> tuple[str, ...]:
        states = {name: self.states.get(room_id) for name, room_id in self._ids.items()}
        return tuple(name for name, state in states.items() if state and state.is_operator(user))

    def named(self, name: str) -> tuple[str, RoomState]:
        room_id = self._ids.get(name, "")
        state = self.states.get(room_id)
        if state is None or state.successor:
            raise PluginError(f"we are not in {name} yet")
        return room_id, state

    def join(self, name: str) -> RoomState:
        try:
            room_id, servers = self.resolve(name)
            for _ in range(MOST_UPGRADES):
                self._name(name, room_id)  # first, so that it is never taken for a direct chat
                state = self.enter(room_id, servers)
                if not state.successor:
                    return state
                room_id, servers = state.successor[0], [state.successor[1]]
        except Rejected as error:
            hint = f"; if it is private, invite {self._us}" if error.status == 403 else ""
            raise PluginError(f"{error}{hint}") from None
        raise PluginError("its upgrades lead round in a circle")

    def resolve(self, name: str) -> tuple[str, list[str]]:
        """The room's id, and servers that may know it."""
        known = self._ids.get(name)
        if name.startswith("!"):
            return known or name, name.split(":", 1)[1:]
        try:
            answer = self._server.get("directory", "room", name)
        except PluginError:
            if known in self.states:  # the alias is gone, or its server is down
                return known, []
            raise
        return answer["room_id"], answer.get("servers", [])[:5]

    def enter(self, room_id: str, servers: list[str]) -> RoomState:
        if (state := self.states.get(room_id)) is None:
            query = {"via": servers, "server_name": servers}  # its names since 1.12, and before
            self._server.request("POST", ("join", room_id), {}, query, JOIN_SECONDS)
            state = self.states.setdefault(room_id, self.fetch_state(room_id))
        return state

    def part(self, name: str) -> None:
        if room_id := self._ids.get(name):
            self.leave(room_id)
            self._name(name, None)

    def leave(self, room_id: str) -> None:
        if room_id in self.states:
            self._server.post("rooms", room_id, "leave")
            self.states.pop(room_id, None)

    def fetch_state(self, room_id: str) -> RoomState:
        return RoomState(self._server.get("rooms", room_id, "state"))

    def _name(self, name: str, room_id: str | None) -> None:
        other = room_id and self.name_of(room_id)
        if other and other != name and other in self._chat.rooms():
            raise Refused(f"this is the same room as {other}")
        with self._naming:
            ids = {each: known for each, known in self._ids.items() if each not in (name, other)}
            self._ids = ids | ({name: room_id} if room_id else {})
            if not self._chat.checking:
                self._records.set("rooms", self._ids)

    def is_direct(self, room_id: str, state: RoomState, user: str) -> bool:
        return state.only_other(self._us) == user and self.name_of(room_id) is None

    def spoke_in(self, room_id: str, user: str) -> None:
        self._last_spoken_in[user] = room_id

    def direct(self, user: str, can_decrypt: Callable[[str], bool]) -> tuple[str, RoomState]:
        """A room that only this person can read, made if there is none."""
        with self._opening:
            found = [
                (room_id == self._last_spoken_in.get(user), state.has_joined(user), room_id)
                for room_id, state in self.states.copy().items()
                if self.is_direct(room_id, state, user)
            ]
            for *_, room_id in sorted(found, reverse=True):
                # Asked anew, since somebody may have been invited since the last sync.
                if self.is_direct(room_id, state := self.fetch_state(room_id), user):
                    return room_id, state
            encryption = {
                "type": "m.room.encryption",
                "content": {"algorithm": "m.megolm.v1.aes-sha2"},
            }
            request = {
                "preset": "trusted_private_chat",
                "is_direct": True,
                "invite": [user],
                "initial_state": [encryption] if can_decrypt(user) else [],
            }
            room_id = self._server.post("createRoom", body=request)["room_id"]
            self.states.setdefault(room_id, state := self.fetch_state(room_id))
            return room_id, state
