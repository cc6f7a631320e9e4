"""One signed-in XMPP stream as values: stanzas and the time go in, events come out."""

import itertools
import re
from collections.abc import Callable
from secrets import token_hex
from xml.etree.ElementTree import Element

from feedhost.chat.network import Offline, Refused
from feedhost.chat.pacing import Outgoing
from feedhost.chat.session import (
    ANSWER_TIMEOUT,
    PING_AFTER,
    RoomChanged,
    Session,
    Settled,
    SignedIn,
    Write,
)
from feedhost.chat.xmpp import stanzas
from feedhost.chat.xmpp.inbound import hear
from feedhost.chat.xmpp.rooms import Muc, why_refused, why_removed
from feedhost.chat.xmpp.stanzas import CLIENT, PING, element
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem

REFLECTION_TIMEOUT = 5.0  # seconds, after which a self-ping finds out whether we are in the room
HISTORY_TIMEOUT = 10.0  # seconds, for a room that does not end its history with its subject
MAX_ARCHIVE_PAGES = 20
MAX_NICK_ATTEMPTS = 5

_ADDRESS = r"[^\s@/\"&'<>:]+@[^\s@/]+"
_STILL_IN_ROOM = (None, "service-unavailable", "feature-not-implemented")  # self-ping answers

Answered = Callable[[Element | None], None]  # with None when no answer came in time


class Flight:
    def __init__(self, outgoing: Outgoing, room: Muc | None, probe_at: float) -> None:
        self.outgoing = outgoing
        self.room = room  # set if the room is to reflect it
        self.probe_at: float | None = probe_at  # None once the ping behind it is sent
        self.refusal: Problem | None = None


class XmppSession(Session[Muc]):
    def __init__(
        self, network: str, settings: ChatSettings, clock: Callable[[], float], account: str
    ) -> None:
        super().__init__(network, settings, clock)
        self._account = account
        self._domain = account.partition("@")[2]
        self._owners = {owner.lower() for owner in settings.owners}
        self._owners_online: set[tuple[str, str]] = set()
        self._rooms: dict[str, Muc] = {}  # by address
        self._parted: set[str] = set()  # lest a line for one of these go out as a direct chat
        self._flights: dict[tuple[str, str], Flight] = {}  # by bare address and id
        self._questions: dict[tuple[str, str], tuple[float, Answered]] = {}  # likewise
        self._ids = map(f"{token_hex(6)}-{{}}".format, itertools.count())
        self.signed_in = True
        self._emit(Write(element("presence")))
        self._emit(SignedIn())

    def join(self, name: str, key: str | None) -> None:
        if not re.fullmatch(_ADDRESS, name):
            self._emit(RoomChanged(name, Problem("chat.no_room_address")))
            return
        room = self._rooms.setdefault(name.lower(), Muc(name, key, self.nick, self._trusts(name)))
        room.name, room.key, room.join_at = name, key, 0.0
        if room.joined:
            self._emit(RoomChanged(name, None))

    def part(self, name: str) -> None:
        if room := self._rooms.pop(name.lower(), None):
            self._emit(Write(element("presence", to=room.own_address, type="unavailable")))
            self._parted.add(room.address)
            self._leave(room, Problem("chat.room_left"))

    def say(self, outgoing: Outgoing) -> None:
        if self._is_needed(outgoing):
            self.queue.add(outgoing)

    def owners_present(self) -> list[str]:
        seen = {who.account for room in self._rooms.values() for who in room.occupants.values()}
        return sorted(self._owners & (seen | {bare for bare, _ in self._owners_online}))

    def operated_by(self, address: str, origin: str) -> tuple[str, ...]:
        return tuple(room.name for room in self._rooms.values() if room.is_moderator(origin))

    def account(self) -> str:
        return self._account

    def confirmation(self) -> Problem:
        return Problem("chat.confirmed_by_reflection")

    def _trusts(self, room: str) -> bool:
        service = room.lower().partition("@")[2]
        named = service in map(str.lower, self.settings.trusted_services)
        return named or f".{service}".endswith(f".{self._domain}")

    def receive(self, stanza: Element) -> None:
        self._heard_at = self._clock()
        bare, resource = stanzas.split(stanza.get("from", self._domain))
        room, kind = self._rooms.get(bare), stanza.get("type")
        match stanza.tag.removeprefix(CLIENT):
            case "iq" if kind in ("get", "set"):
                self._emit(Write(stanzas.answer(stanza)))
            case "iq" if question := self._questions.pop((bare, stanza.get("id", "")), None):
                question[1](stanza)
            case "presence" if room:
                self._room_presence(room, resource, stanza)
            case "presence" if bare in self._owners:
                self._owner_presence(bare, resource, kind)
            case "message" if kind == "error":
                if flight := self._flights.get((bare, stanza.get("id", ""))):
                    flight.refusal = Problem.quoting(stanzas.complaint(stanza))
                    flight.probe_at = flight.probe_at and self._clock()
            case "message":
                if room and room.present:
                    self._room_message(room, resource, stanza)
                message = hear(self.network, stanza, room, self._rooms.values(), self._owners)
                if message and bare != self._account:
                    self._emit(message)

    def _owner_presence(self, bare: str, resource: str, kind: str | None) -> None:
        if kind == "subscribe":  # only owners are told, and asked, who is online
            self._emit(Write(element("presence", to=bare, type="subscribed")))
            self._emit(Write(element("presence", to=bare, type="subscribe")))
        elif kind is None:
            self._owners_online.add((bare, resource))
        elif kind == "unavailable":
            self._owners_online.discard((bare, resource))

    def _room_presence(self, room: Muc, nick: str, presence: Element) -> None:
        kind, codes = presence.get("type"), stanzas.statuses(presence)
        if kind == "error":
            if room.present:
                return
            taken = stanzas.condition(presence) == "conflict"
            if taken and len(room.nick) < len(self.nick) + MAX_NICK_ATTEMPTS:
                room.nick, room.join_at = room.nick + "_", 0.0
            else:
                self._leave(room, why_refused(presence))
            return
        before = room.occupants.get(nick)
        room.note_presence(nick, presence)
        if "110" not in codes:
            if kind == "unavailable" and nick == self.nick and room.joined:  # ours is free again
                self._emit(Write(element("presence", to=f"{room.address}/{nick}")))
        elif kind is None:
            room.nick, room.occupant_id = nick, stanzas.occupant_id(presence)
            if not room.present:
                room.present, room.history_until = True, self._clock() + HISTORY_TIMEOUT
            elif before and not before.moderator and room.occupants[nick].moderator:
                # Moderators may see real addresses, but only a new join lists them.
                self._emit(Write(stanzas.join(room.own_address, room.key, history=0)))
            if "201" in codes:
                self._ask(room.address, "set", stanzas.accept_defaults(), lambda _: None)
        elif kind == "unavailable" and room.present and "303" not in codes:
            self._leave(room, why_removed(presence))

    def _room_message(self, room: Muc, nick: str, message: Element) -> None:
        room.heard_at = self._clock()
        if not nick and (old := stanzas.archived(message)) is not None:
            room.note_line(old, self.nick)
        elif message.get("type") != "groupchat":
            return
        elif stanzas.body(message) is None:
            if room.history_until and message.find(CLIENT + "subject") is not None:
                self._history_ended(room)
        elif not room.joined:
            room.note_line(message, self.nick)
        elif nick == room.nick:
            room.note_line(message, self.nick, live=True)
            for key, flight in list(self._flights.items()):
                # A few services replace ids, and leave only the text to go by.
                if flight.room is room and (
                    key[1] in (message.get("id"), stanzas.origin_id(message))
                    or stanzas.body(message) == stanzas.body_of(flight.outgoing.line)
                ):
                    self._settle(key, None)
                    break

    def _history_ended(self, room: Muc, before: str = "", pages: int = 0) -> None:
        """Page back through the archive, if talk has pushed our last line out of the history."""
        room.history_until = None
        if room.has_our_announcement or not room.has_history or pages == MAX_ARCHIVE_PAGES:
            self._entered(room)
            return

        def answered(answer: Element | None) -> None:
            if not room.present or room.joined or room.history_until:
                return
            end = None if answer is None else answer.find(stanzas.MAM + "fin")
            if end is None or end.get("complete") in ("true", "1"):
                self._entered(room)
            elif first := end.findtext(f"{stanzas.RSM}set/{stanzas.RSM}first"):
                self._history_ended(room, first, pages + 1)
            else:
                self._entered(room)

        self._ask(room.address, "set", stanzas.archive_page(before), answered)

    def _leave(self, room: Muc, why: Problem) -> None:
        room.vacate(self.nick)
        self._shut_out(room, why)
        for key, flight in list(self._flights.items()):
            if flight.room is room:
                self._settle(key, Offline("chat.shut_out", why, room=room.name))

    def _ask(self, address: str, kind: str, query: Element, answered: Answered) -> None:
        id = next(self._ids)
        self._questions[stanzas.split(address)[0], id] = (self._clock() + ANSWER_TIMEOUT, answered)
        self._emit(Write(element("iq", query, to=address, type=kind, id=id)))

    def _write_ping(self) -> None:
        def answered(answer: Element | None) -> None:
            if answer is not None:
                self._pinged_at = None

        self._ask(self._domain, "get", element(PING), answered)

    def _probe(self, room: Muc, then: Answered = lambda _: None) -> None:
        """Ask a room whether we are still in it."""

        def answered(answer: Element | None) -> None:
            room.probing, room.heard_at = False, self._clock()
            if room.joined and (answer is None or stanzas.condition(answer) not in _STILL_IN_ROOM):
                self._leave(room, Problem("chat.room_forgot_us"))
            then(answer)

        room.probing = True
        self._ask(room.own_address, "get", element(PING), answered)

    def _advance(self) -> None:
        for key, (deadline, answered) in list(self._questions.items()):
            if deadline <= self._clock():
                del self._questions[key]
                answered(None)
        for room in self._rooms.values():
            if not room.present and self._due(room.join_at):
                room.join_at = self._clock() + ANSWER_TIMEOUT
                self._due(room.join_at)
                self._emit(Write(stanzas.join(room.own_address, room.key)))
            if room.history_until and self._due(room.history_until):
                self._history_ended(room)
            if room.joined and not room.probing and self._due(room.heard_at + PING_AFTER):
                self._probe(room)
        while self.queue and self._due(self._pace.ready_at):
            outgoing = self.queue.take()
            try:
                if self._is_needed(outgoing):
                    self._launch(outgoing)
            except (Offline, Refused) as error:
                self._emit(Settled(outgoing, error))
        for key, flight in self._flights.items():
            if flight.probe_at is not None and self._due(flight.probe_at):
                self._follow(key, flight)
        for deadline, _ in self._questions.values():
            self._due(deadline)

    def _is_needed(self, outgoing: Outgoing) -> bool:
        """Whether a line has yet to be sent. Raises if it cannot be."""
        bare, resource = stanzas.split(outgoing.target)
        room, body = self._rooms.get(bare), stanzas.body_of(outgoing.line)
        if not re.fullmatch(_ADDRESS, bare):
            raise Refused("chat.no_xmpp_target", target=outgoing.target)
        if not (body or outgoing.dry_run):
            raise Refused("chat.empty_line")
        if not room.joined if room else bare in self._parted:
            raise Offline("chat.not_in_room", room=bare)
        if outgoing.dry_run and room and room.is_muted:
            raise Refused("chat.muted")
        if outgoing.dry_run or (room and not resource and room.has_line(outgoing.line.id, body)):
            self._emit(Settled(outgoing))
            return False
        return True

    def _launch(self, outgoing: Outgoing) -> None:
        bare, resource = stanzas.split(outgoing.target)
        room, id = self._rooms.get(bare), outgoing.line.id or next(self._ids)
        if (bare, id) in self._flights:
            raise Refused("chat.already_on_its_way")
        public = room is not None and not resource
        message = stanzas.message(
            outgoing.target, "groupchat" if public else "chat", id, outgoing.line
        )
        if room and resource:
            message.append(element(stanzas.MUC_USER + "x"))
        probe_at = self._clock() + REFLECTION_TIMEOUT * public
        self._flights[bare, id] = Flight(outgoing, room if public else None, probe_at)
        self._pace.spend(self._clock())
        self._emit(Write(message))

    def _follow(self, key: tuple[str, str], flight: Flight) -> None:
        """Send a ping the way that a line went. What has not come before its answer never will."""

        def answered(answer: Element | None) -> None:
            if self._flights.get(key) is not flight:
                return
            if answer is None:
                self._settle(key, Offline("chat.unconfirmed"))
            elif flight.refusal or flight.room:
                self._settle(key, Refused(flight.refusal or "chat.line_dropped"))
            else:
                self._settle(key, None)

        flight.probe_at = None
        if room := self._rooms.get(key[0]):
            self._probe(room, answered)
        else:
            self._ask(self._domain, "get", element(PING), answered)

    def _settle(self, key: tuple[str, str], error: Offline | Refused | None) -> None:
        self._emit(Settled(self._flights.pop(key).outgoing, error))
