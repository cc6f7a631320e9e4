"""What a room's state events say about it."""

from collections import Counter
from collections.abc import Iterable

from .homeserver import MALFORMED, Json

OPERATOR_LEVEL = 50
STATE_TYPES = (
    "m.room.create",
    "m.room.encryption",
    "m.room.history_visibility",
    "m.room.join_rules",
    "m.room.member",
    "m.room.power_levels",
    "m.room.tombstone",
)
_CREATORS_HAVE_A_LEVEL = {str(version) for version in range(1, 12)}


class RoomState:
    def __init__(self, events: Iterable[Json] = ()) -> None:
        self._events: dict[str, Json] = {}
        self._members: dict[str, tuple[str, str]] = {}  # membership and display name
        self._namesakes: Counter[str] = Counter()
        for event in events:
            self.apply(event)

    def apply(self, event: Json) -> None:
        if event.get("type") == "m.room.member" and "state_key" in event:
            self._set_member(event["state_key"], event["content"])
        elif event.get("type") in STATE_TYPES and event.get("state_key") == "":
            self._events[event["type"]] = event

    def _set_member(self, user: str, content: Json) -> None:
        if before := self._members.pop(user, None):
            self._namesakes[before[1].casefold()] -= 1
        if content.get("membership") in ("join", "invite"):
            name = content.get("displayname")
            name = " ".join(name.split()) if isinstance(name, str) else ""
            self._members[user] = content["membership"], name
            self._namesakes[name.casefold()] += 1

    def _content(self, kind: str) -> Json:
        content: Json = self._events.get(kind, {}).get("content", {})
        return content

    @property
    def members(self) -> set[str]:
        """Joined or invited."""
        return set(self._members)

    @property
    def readers(self) -> set[str]:
        """Those who may read what is said now."""
        if self._content("m.room.history_visibility").get("history_visibility") == "joined":
            return {user for user in self.members if self.has_joined(user)}
        return self.members

    def has_joined(self, user: str) -> bool:
        return self._members.get(user, ("", ""))[0] == "join"

    def display_name(self, user: str) -> str:
        return self._members.get(user, ("", ""))[1]

    def nick(self, user: str) -> str:
        """As clients show it: with the user id, where the name could be somebody else's."""
        name = self.display_name(user)
        if self._namesakes[name.casefold()] > 1 or ("@" in name and ":" in name):
            return f"{name} ({user})" if name else user
        return name or user

    def only_other(self, us: str) -> str | None:
        """The one other person who can read the room, if it is that private."""
        if (
            len(self._members) != 2
            or self._content("m.room.join_rules").get("join_rule", "invite") != "invite"
            or self._content("m.room.history_visibility").get("history_visibility")
            == "world_readable"
            or self.successor
        ):
            return None
        return min(self.members - {us})

    @property
    def encryption(self) -> Json | None:
        """Its settings. Blanking them does not turn it off."""
        return self._content("m.room.encryption") if "m.room.encryption" in self._events else None

    @property
    def successor(self) -> tuple[str, str] | None:
        """The room that an upgrade made, and a server that knows it."""
        room_id = self._content("m.room.tombstone").get("replacement_room")
        if not isinstance(room_id, str) or not room_id.startswith("!"):
            return None
        return room_id, self._events["m.room.tombstone"]["sender"].partition(":")[2]

    def is_operator(self, user: str) -> bool:
        return self.has_joined(user) and self.level(user) >= OPERATOR_LEVEL

    def level(self, user: str) -> float:
        create, levels = self._content("m.room.create"), self._content("m.room.power_levels")
        is_creator = user == self._events.get("m.room.create", {}).get("sender")
        if create.get("room_version", "1") not in _CREATORS_HAVE_A_LEVEL:
            if is_creator or user in create.get("additional_creators", ()):
                return float("inf")
        elif is_creator and "m.room.power_levels" not in self._events:
            return 100
        return _level(levels, "users", user, "users_default")

    @property
    def level_to_speak(self) -> int:
        kind = "m.room.message" if self.encryption is None else "m.room.encrypted"
        return _level(self._content("m.room.power_levels"), "events", kind, "events_default")


def _level(levels: Json, table: str, key: str, default: str) -> int:
    try:  # rooms before version 10 may spell a level as text
        return int(levels.get(table, {}).get(key, levels.get(default, 0)))
    except MALFORMED:
        return 0
