"""What we know of one room: who is in it, and which of our lines it already has."""

from xml.etree.ElementTree import Element

from msgspec import Struct

from feedhost.chat.session import Room
from feedhost.chat.xmpp import stanzas
from feedhost.problems import Problem

MAX_REMEMBERED = 1000  # ids of our own lines

_JOIN_ERRORS = {
    "not-authorized": "chat.room_wrong_password",
    "forbidden": "chat.room_banned",
    "registration-required": "chat.room_members_only",
    "service-unavailable": "chat.room_unavailable",
    "item-not-found": "chat.room_missing",
    "not-allowed": "chat.room_not_creatable",
}
_REMOVALS = {
    "301": "chat.room_banned",
    "333": "chat.room_fault",
    "307": "chat.room_kicked",
    "332": "chat.room_shutting_down",
}


class Occupant(Struct, frozen=True):
    origin: str  # stays the same through a change of nick
    account: str | None  # the real bare JID, where a room that we trust shows it to us
    role: str | None

    @property
    def moderator(self) -> bool:
        return self.role == "moderator"


class Muc(Room):
    def __init__(self, name: str, key: str | None, nick: str, trusted: bool) -> None:
        """`trusted`: whether to believe its service about real addresses. It can make them up."""
        super().__init__(name, key)
        self._trusted = trusted
        self.address = name.lower()
        self.nick = nick
        self.present = False  # the room has let us in; `joined` also waits for its history
        self.occupants: dict[str, Occupant] = {}  # by nick
        self.occupant_id: str | None = None
        self.heard_at = 0.0
        self.history_until: float | None = None  # set while history arrives
        self.has_history = False
        self.has_our_announcement = False
        self.probing = False
        self._ours: dict[str, str | None] = {}  # by id: the body to expect, or None for any

    @property
    def own_address(self) -> str:
        return f"{self.address}/{self.nick}"

    @property
    def is_muted(self) -> bool:
        return self.nick in self.occupants and self.occupants[self.nick].role == "visitor"

    def is_moderator(self, origin: str) -> bool:
        return any(each.moderator and each.origin == origin for each in self.occupants.values())

    def vacate(self, nick: str) -> None:
        self.nick = nick
        self.present = self.probing = self.has_history = self.has_our_announcement = False
        self.history_until = None
        self.occupants.clear()

    def note_presence(self, nick: str, presence: Element) -> None:
        before = self.occupants.pop(nick, None)
        if presence.get("type") == "unavailable":
            if before and "303" in stanzas.statuses(presence):
                self.occupants[stanzas.item(presence, "nick") or nick] = before
            return
        claimed = stanzas.item(presence, "jid") if self._trusted else None
        account = stanzas.split(claimed or "")[0] or None
        anonymous = f"{self.address}/{stanzas.occupant_id(presence) or nick}"
        origin = account or (before.origin if before else anonymous)
        self.occupants[nick] = Occupant(origin, account, stanzas.item(presence, "role"))

    def note_line(self, message: Element, usual_nick: str, *, live: bool = False) -> None:
        """Remember a message of the room's if it is ours."""
        self.has_history = True
        id = stanzas.origin_id(message) or message.get("id")
        nick = stanzas.split(message.get("from", ""))[1]
        proven = live or (self.occupant_id and self.occupant_id == stanzas.occupant_id(message))
        # Someone else may have had our nick. Then only the very text that we would send counts.
        if id and (proven or nick.rstrip("_") in (self.nick.rstrip("_"), usual_nick)):
            if proven or id not in self._ours:
                self._ours[id] = None if proven else stanzas.body(message) or ""
            if stanzas.origin_id(message) and (proven or not self.occupant_id):
                self.has_our_announcement = True
            if len(self._ours) > MAX_REMEMBERED:
                del self._ours[next(iter(self._ours))]

    def has_line(self, id: str | None, body: str) -> bool:
        return id in self._ours and self._ours[id] in (None, body)


def why_refused(presence: Element) -> Problem:
    if known := _JOIN_ERRORS.get(stanzas.condition(presence) or ""):
        return Problem(known)
    return Problem("chat.cannot_join", {"reason": stanzas.complaint(presence)})


def why_removed(presence: Element) -> Problem:
    codes = stanzas.statuses(presence)
    reasons = (why for code, why in _REMOVALS.items() if code in codes)
    return Problem(next(reasons, "chat.room_removed"))
