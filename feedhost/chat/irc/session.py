"""One IRC connection as values: lines and the time go in, events come out."""

import math
import re
from collections import deque
from collections.abc import Callable

from irctokens.line import Line

from feedhost.chat.irc import lines
from feedhost.chat.irc.inbound import Inbound
from feedhost.chat.irc.login import NICKSERV_TIMEOUT, Login
from feedhost.chat.irc.roster import Channel, Person, Roster
from feedhost.chat.irc.sending import ECHO_TIMEOUT, Flight
from feedhost.chat.network import Offline, Refused
from feedhost.chat.pacing import Outgoing
from feedhost.chat.session import (
    ANSWER_TIMEOUT,
    HangUp,
    RoomChanged,
    Session,
    Settled,
    SignedIn,
    Write,
)
from feedhost.config.settings import ChatSettings
from feedhost.problems import Problem

REGAIN_INTERVAL = 30.0  # seconds between attempts to get our nick back
GHOST_DELAY = 1.0  # seconds that services get to disconnect our ghost
MAX_JOINS = 10  # channels in one JOIN
LONGEST_USER, LONGEST_HOST = 12, 64  # assumed until the server has shown us our own

_WORD = r"[^\x00-\x20,:][^\x00-\x20,]{0,199}"
_JOIN_ERRORS = {
    "471": Problem("chat.channel_full"),
    "473": Problem("chat.channel_invite_only"),
    "474": Problem("chat.channel_banned"),
    "475": Problem("chat.channel_wrong_key"),
}


class IrcSession(Session[Channel]):
    def __init__(self, network: str, settings: ChatSettings, clock: Callable[[], float]) -> None:
        super().__init__(network, settings, clock)
        self._roster = Roster(settings.owners)
        self._login = Login(settings, self._emit)
        self._inbound = Inbound(network, settings.prefix, self._roster, clock, self._emit)
        self._me = Person(self.nick)
        self._pending_commands: deque[tuple[str, ...]] = deque()
        self._flight: Flight | None = None
        self._pings = 0
        self._nickserv_until = 0.0
        self._regain_at = math.inf
        self._ghosted = False
        self._login.begin()

    def join(self, name: str, key: str | None) -> None:
        if not (re.fullmatch(_WORD, name) and name[0] in "#&+!"):
            self._emit(RoomChanged(name, Problem("chat.no_channel_name")))
        elif key and not re.fullmatch(_WORD, key):
            self._emit(RoomChanged(name, Problem("chat.bad_channel_key")))
        else:
            channel = self._roster.channels.setdefault(self._roster.fold(name), Channel(name, key))
            channel.name, channel.key, channel.join_at = name, key, 0.0
            if channel.joined:
                self._emit(RoomChanged(name, None))

    def part(self, name: str) -> None:
        if channel := self._roster.channels.pop(self._roster.fold(name), None):
            self._roster.vacate(channel)
            if channel.joined or channel.join_at:
                self._pending_commands.append(("PART", name))

    def say(self, outgoing: Outgoing) -> None:
        self._check_target(outgoing.target)
        self.queue.add(outgoing)

    def owners_present(self) -> list[str]:
        owners = filter(self._roster.is_owner, self._roster.people.values())
        return [owner.nick for owner in owners if not self._is_me(owner.nick)]

    def receive(self, raw: bytes) -> None:
        self._heard_at = self._clock()
        if (line := lines.decode(raw)) is None:
            return
        self._login.receive(line)
        self._inbound.receive(line)
        if self._flight and self._flight.text:
            self._flight.note_error(line, self._roster)
        self._from_server(line)
        if line.source:
            self._from_person(line, line.source, line.hostmask.nickname)

    def _from_server(self, line: Line) -> None:
        roster = self._roster
        match [line.command, *line.params]:
            case ["PING", *tokens]:
                self._send("PONG", *tokens[-1:])
            case ["PONG", *_, token] if token == self._token:
                self._pinged_at = None
                if self._flight and self._flight.token == token:
                    self._land(self._flight, echoed=False)
            case ["ERROR", *_, reason] | ["465", *_, reason]:
                self._emit(HangUp(Problem("chat.closed_by_server", {"reason": reason})))
            case ["001", nick, *_] if not self.signed_in:
                self.signed_in = True
                self._renamed(nick, regain_in=0.0)
                self._nickserv_until = self._clock() + NICKSERV_TIMEOUT
                self._emit(SignedIn())
            case ["005", _, *tokens, _]:
                roster.learn(tokens)
            case ["396", _, shown, *_]:
                self._me.seen_as(f"*!{shown}" if "@" in shown else f"*@{shown}")
            case ["353", *_, name, entries] if (channel := roster.channel(name)) and channel.joined:
                for entry in entries.split():
                    roster.add(channel, entry)
            case ["352", _, _, user, host, _, nick, *_] if person := roster.person(nick):
                person.user, person.host = user, host
            case ["354", _, user, host, nick, account] if person := roster.person(nick):
                person.user, person.host = user, host
                person.account = None if account == "0" else account
            case [numeric, _, name, *_, reason] if numeric[0] in "459" and numeric.isdigit():
                if (channel := roster.channel(name)) and not channel.joined:
                    other = Problem("chat.cannot_join", {"reason": reason})
                    self._shut_out(channel, _JOIN_ERRORS.get(numeric, other))

    def _from_person(self, line: Line, source: str, nick: str) -> None:
        roster, ours = self._roster, self._is_me(nick)
        tagged = "account-tag" in self._login.capabilities
        person = roster.person(nick) or Person(source)
        if ours:
            self._me.seen_as(source)
        match [line.command, *line.params]:
            case ["PRIVMSG" | "NOTICE", target, _] if ours:
                flight = self._flight
                live = "batch" not in (line.tags or {})
                if live and flight and flight.text and roster.same(target, flight.outgoing.target):
                    self._land(flight, echoed=True)
            case ["PRIVMSG", _, _]:
                self._inbound.hear(line, self.nick, tagged=tagged)
            case ["JOIN", name, *extended] if channel := roster.channel(name):
                if ours and not channel.joined:
                    channel.styled, channel.surveyed = True, False
                    self._entered(channel)
                if channel.joined:
                    person = roster.add(channel, source)
                    if extended:
                        person.account = None if extended[0] == "*" else extended[0]
            case ["PART", name, *_] if channel := roster.channel(name):
                self._left(channel, nick, Problem("chat.channel_removed"))
            case ["KICK", name, victim, *reason] if channel := roster.channel(name):
                said = lines.strip_codes(" ".join(reason)) or victim
                why = Problem("chat.channel_kicked", {"nick": nick, "reason": said})
                self._left(channel, victim, why)
            case ["QUIT", *_]:
                roster.remove(nick, roster.channels.values())
                self._nick_freed(nick)
            case ["NICK", new, *_]:
                roster.rename(nick, new)
                if ours:
                    self._renamed(new, regain_in=REGAIN_INTERVAL)
                else:
                    self._nick_freed(nick)
            case ["MODE", name, changes, *arguments] if channel := roster.channel(name):
                roster.change_modes(channel, changes, arguments)
            case ["CHGHOST", user, host]:
                changed = self._me if ours else person
                changed.user, changed.host = user, host
            case ["ACCOUNT", account]:
                person.account = None if account == "*" else account
            case ["INVITE", _, name] if channel := roster.channel(name):
                channel.join_at = 0.0

    def _is_me(self, nick: str) -> bool:
        return self._roster.same(nick, self.nick)

    def _left(self, channel: Channel, nick: str, why: Problem) -> None:
        if not self._is_me(nick):
            self._roster.remove(nick, [channel])
        elif channel.joined:
            self._roster.vacate(channel)
            self._shut_out(channel, why)

    def _renamed(self, nick: str, regain_in: float) -> None:
        self.nick = nick
        content = self._is_me(self.settings.nick) or not self._login.nick_is_valid
        self._regain_at = math.inf if content else self._clock() + regain_in

    def _nick_freed(self, nick: str) -> None:
        # What was meant for its holder, such as a login link, must not reach the next one.
        for outgoing in self.queue.withdraw(lambda target: self._roster.same(target, nick)):
            self._emit(Settled(outgoing, Refused("chat.recipient_gone", nick=nick)))
        if self._regain_at < math.inf and self._roster.same(nick, self.settings.nick):
            self._regain_at = 0.0

    def _send(self, command: str, *params: str) -> None:
        self._emit(Write(lines.encode(command, *params)))

    @property
    def _token(self) -> str:
        return f"feedhost-{self._pings}"

    def _write_ping(self) -> None:
        self._pings += 1
        self._send("PING", self._token)

    def _advance(self) -> None:
        for nick, lookup in list(self._inbound.lookups.items()):
            if self._due(lookup.expires_at):
                self._inbound.finish(nick)
        # Joining waits for NickServ, which may bring a cloak or open a channel.
        if self._login.awaiting_nickserv and not self._due(self._nickserv_until):
            return
        while self._due(self._pace.ready_at) and (cost := self._send_next()):
            self._pace.spend(self._clock(), cost)
            self._follow_with_ping()
        self._follow_with_ping()

    def _follow_with_ping(self) -> None:
        flight = self._flight
        if flight and flight.text and not flight.token and self._due(flight.ping_at):
            self._ping()
            flight.token = self._token

    def _send_next(self) -> int:
        """Send the most urgent thing, and return what it costs in lines: 0 if there was none."""
        if self._pending_commands:
            self._send(*self._pending_commands.popleft())
            return 1
        return self._ask_whois() or self._join() or self._speak() or self._idle()

    def _ask_whois(self) -> int:
        for lookup in self._inbound.lookups.values():
            if not lookup.asked:
                lookup.asked = True
                self._send("WHOIS", lookup.sender.nick)
                return 1
        return 0

    def _join(self) -> int:
        channels = self._roster.channels.values()
        due = [channel for channel in channels if not channel.joined and self._due(channel.join_at)]
        due = sorted(due, key=lambda channel: channel.join_at)[:MAX_JOINS]
        while len(lines.encode("JOIN", *_join_params(due))) > lines.MAX_LINE:
            due.pop()
        if not due:
            return 0
        for channel in due:
            channel.join_at = self._clock() + ANSWER_TIMEOUT
            self._due(channel.join_at)
        self._send("JOIN", *_join_params(due))
        return 1

    def _idle(self) -> int:
        """What can wait until it takes no line's place."""
        if self._due(self._regain_at) and self._due(self._pace.full_at):
            if self._login.identified and not self._ghosted:
                self._ghosted = True
                self._regain_at = self._clock() + GHOST_DELAY
                self._send("PRIVMSG", "NickServ", f"GHOST {self.settings.nick}")
                return 1
            self._regain_at = self._clock() + REGAIN_INTERVAL
            self._send("NICK", self.settings.nick)
            return 2
        for channel in self._roster.channels.values() if self.settings.owners else ():
            if channel.joined and not channel.surveyed and self._due(self._pace.full_at):
                channel.surveyed = True
                self._send("WHO", channel.name, *["%uhna"] * ("WHOX" in self._roster.features))
                return 1
        return 0

    def _check_target(self, target: str) -> None:
        if channel := self._roster.channel(target):
            if not channel.joined:
                raise Offline("chat.not_in_room", room=target)
        elif self._roster.is_channel(target):
            raise Offline("chat.not_in_room", room=target)
        elif not re.fullmatch(_WORD, target):
            raise Refused("chat.no_irc_target", target=target)

    def _speak(self) -> int:
        while self._flight or self.queue:
            flight = self._flight = self._flight or Flight(self.queue.take())
            if flight.text:
                return 0
            try:
                self._launch(flight)
            except (Offline, Refused) as error:
                self._settle(flight, error)
            else:
                return 1
        return 0

    def _launch(self, flight: Flight) -> None:
        target, line = flight.outgoing.target, flight.outgoing.line
        self._check_target(target)
        channel = self._roster.channel(target)
        styled = not flight.without_style and (channel is None or channel.styled)
        user, host = self._me.user or "x" * LONGEST_USER, self._me.host or "x" * LONGEST_HOST
        text = lines.compose(line, f"{self.nick}!{user}@{host}", target, styled=styled)
        if not lines.strip_codes(text).strip():
            raise Refused("chat.empty_line")
        flight.text = text
        if "echo-message" in self._login.capabilities:
            flight.ping_at = self._clock() + ECHO_TIMEOUT
            # The echo of a private line may come from a distant server, after the PONG.
            flight.expects_echo = channel is not None
        self._send(lines.verb(line), target, text)

    def _land(self, flight: Flight, *, echoed: bool) -> None:
        channel = self._roster.channel(flight.outgoing.target)
        if echoed or not (flight.refusal or flight.expects_echo):
            if channel and flight.without_style:
                channel.styled = False
            self._settle(flight, None)
        elif channel and not channel.joined:
            self._settle(flight, Offline("chat.not_in_room", room=channel.name))
        elif channel and flight.had_style:
            self._flight = Flight(flight.outgoing)
            self._flight.without_style = True
        else:
            self._settle(flight, Refused(flight.refusal or "chat.line_dropped"))

    def _settle(self, flight: Flight, error: Offline | Refused | None) -> None:
        self._flight = None
        self._emit(Settled(flight.outgoing, error))


def _join_params(channels: list[Channel]) -> list[str]:
    keyed_first = sorted(channels, key=lambda channel: not channel.key)
    names = ",".join(channel.name for channel in keyed_first)
    keys = ",".join(channel.key for channel in keyed_first if channel.key)
    return [names, keys] if keys else [names]
