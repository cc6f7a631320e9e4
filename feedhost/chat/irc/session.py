"""One IRC connection as values: lines and the time go in, events come out."""

import math
import re
from collections import deque
from collections.abc import Callable
from secrets import token_hex

from irctokens.line import Line

from feedhost.chat.irc import bouncers, lines
from feedhost.chat.irc.inbound import Inbound
from feedhost.chat.irc.login import NICKSERV_TIMEOUT, Login
from feedhost.chat.irc.modes import LIST_REPLIES
from feedhost.chat.irc.roster import Channel, Person, Roster
from feedhost.chat.irc.sending import Sender
from feedhost.chat.network import Refused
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
# In lines. At the default rate, lines and their pings would take all of the command a second that
# servers allow, and a server that misses a second of refilling would never make it up.
PING_COST = 0.1
MAX_JOINS = 10  # channels in one JOIN
FORWARDED_RETRY = 900.0  # seconds; each try shows as a join and a part in the other channel
# Seconds to wait for word of a line. A server that stalls acts on it when it wakes, so hanging up
# would repeat it. A path that has died is noticed sooner, by TCP.
DOUBT_TIMEOUT = 300.0

# ngIRCd has no numeric for either.
_SHUT_OUT_FOR_GOOD = re.compile(r"\b(bad password|[dgkz]-?lined?|banned)\b", re.IGNORECASE)
_JOIN_ERRORS = {
    "471": Problem("chat.channel_full"),
    "473": Problem("chat.channel_invite_only"),
    "474": Problem("chat.channel_banned"),
    "475": Problem("chat.channel_wrong_key"),
}


class IrcSession(Session[Channel]):
    def __init__(self, network: str, settings: ChatSettings, clock: Callable[[], float]) -> None:
        super().__init__(network, settings, clock)
        self._roster = Roster(self.nick, settings.owners)
        self._login = Login(settings, self._emit)
        self._inbound = Inbound(network, settings.prefix, self._roster, clock, self._emit)
        self._sender = Sender(
            self._roster, self._login, self.queue, clock, self._due, self._emit, self._new_ping
        )
        self._me = self._roster.me
        self._pending_commands: deque[tuple[str, ...]] = deque()
        self._forwarded_to: str | None = None
        # A bouncer may still owe our last connection an answer.
        self._tokens = f"#feedhost-{token_hex(3)}"
        self._pings = 0
        self._nickserv_until = 0.0
        self._regain_at = math.inf
        self._ghosted = False
        self._login.begin()

    def join(self, name: str, key: str | None) -> None:
        if not (re.fullmatch(lines.WORD, name) and name[0] in "#&+!"):
            self._emit(RoomChanged(name, Problem("chat.no_channel_name")))
        elif key and not re.fullmatch(lines.WORD, key):
            self._emit(RoomChanged(name, Problem("chat.bad_channel_key")))
        else:
            channel = self._roster.channels.setdefault(self._roster.fold(name), Channel(name, key))
            channel.name, channel.key, channel.join_at = name, key, 0.0
            channel.wanted = True
            if channel.joined:
                self._sender.new_targets.discard(channel)
                self._emit(RoomChanged(name, None))

    def part(self, name: str) -> None:
        if channel := self._roster.channels.pop(self._roster.fold(name), None):
            self._vacate(channel)
            if channel.joined or channel.join_at:
                self._pending_commands.append(("PART", name))

    def say(self, outgoing: Outgoing) -> None:
        self._sender.check_target(outgoing.target)
        self.queue.add(outgoing)

    def owners_present(self) -> list[str]:
        owners = filter(self._roster.is_owner, self._roster.people.values())
        return [owner.nick for owner in owners if not self._is_me(owner.nick)]

    def operated_by(self, address: str, origin: str) -> tuple[str, ...]:
        return self._roster.operated_by(address)

    def account(self) -> str | None:
        return self._me.account or (self._login.account if self._login.identified else None)

    def confirmation(self) -> Problem:
        if bouncer := self._login.bouncer:
            return Problem("chat.confirmed_through_bouncer", {"bouncer": bouncer.value})
        return Problem(
            "chat.confirmed_by_echo" if self._sender.trusts_echo else "chat.confirmed_by_ping"
        )

    def receive(self, raw: bytes) -> None:
        self._heard_at = self._clock()
        if (line := lines.decode(raw)) is None:
            return
        self._login.receive(line, self.nick)
        self._inbound.receive(line)
        self._sender.note_error(line)
        self._from_server(line)
        if line.source:
            self._from_person(line, line.source, line.hostmask.nickname)

    def _from_server(self, line: Line) -> None:
        roster = self._roster
        match [line.command, *line.params]:
            case ["PING", *tokens]:
                self._send("PONG", *tokens[-1:])
            case ["PONG", *_, token] if token == self._token:
                self._pong(token)
            case [numeric, _, token, *_] if token == self._token and numeric.isdigit():
                self._pong(token)
            case ["400", _, "NAMES" | "PRIVMSG" | "NOTICE", reason] if self._login.bouncer:
                self._emit(HangUp(Problem("chat.bouncer_offline", {"reason": reason})))
            case ["465", *_, reason]:
                self._emit(HangUp(Problem("chat.turned_away", {"reason": reason})))
            case ["ERROR", *_, reason] if not self.signed_in and _SHUT_OUT_FOR_GOOD.search(reason):
                self._emit(HangUp(Problem("chat.turned_away", {"reason": reason})))
            case ["ERROR", *_, reason]:
                self._emit(HangUp(Problem("chat.closed_by_server", {"reason": reason})))
            case ["001", nick, *_] if not self.signed_in:
                self.signed_in = True
                self._renamed(nick, regain_in=0.0)
                self._nickserv_until = self._clock() + NICKSERV_TIMEOUT
                self._emit(SignedIn())
            case ["001", *_] if self._login.bouncer:  # what we know of our channels is stale
                self._emit(HangUp(Problem("chat.bouncer_reconnected")))
            case ["324", _, name, modes, *arguments] if channel := roster.channel(name):
                roster.change_modes(channel, modes, arguments)
            case ["728" as numeric, _, name, _, mask, *_] | [numeric, _, name, mask, *_] if (
                numeric in LIST_REPLIES and (channel := roster.channel(name))
            ):
                channel.modes.change(LIST_REPLIES[numeric], True, roster.fold(mask))
            case ["900", _, _, account, *_]:
                self._me.account = account
            case ["470", _, name, other, *_] if channel := roster.channel(name):
                self._forwarded_to = other
                if not channel.joined:
                    self._shut_out(channel, Problem("chat.channel_forwards", {"other": other}))
                    channel.join_at = self._clock() + FORWARDED_RETRY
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
                    why = Problem("chat.cannot_join", {"reason": reason})
                    self._shut_out(channel, _JOIN_ERRORS.get(numeric, why))

    def _from_person(self, line: Line, source: str, nick: str) -> None:
        roster, ours = self._roster, self._is_me(nick)
        tagged = "account-tag" in self._login.capabilities
        person = roster.person(nick) or Person(source)
        replayed = "batch" in (line.tags or {})
        if ours and not replayed:
            self._me.seen_as(source)
        match [line.command, *line.params]:
            case ["PRIVMSG" | "NOTICE", _, _] if replayed:
                self._sender.note_history(line)
            case ["PRIVMSG" | "NOTICE", target, text] if ours:
                was_in_doubt = self._sender.in_doubt
                self._sender.note_echo(target, text)
                if was_in_doubt and not self._sender.in_doubt and self._pinged_at is not None:
                    self._pinged_at = self._clock()  # after a stall, the pong is right behind
            case ["PRIVMSG", _, text] if self._login.bouncer and bouncers.is_its_own_message(line):
                # Without a server, ZNC says so in the user's language in place of the echo.
                if self._login.bouncer is bouncers.Bouncer.ZNC and self._sender.lacks_echo:
                    self._emit(HangUp(Problem("chat.bouncer_offline", {"reason": text})))
            case ["PRIVMSG", _, _]:
                self._inbound.hear(line, self.nick, tagged=tagged)
            case ["JOIN", name, *extended]:
                if ours:
                    self._arrived(name)
                if (channel := roster.channel(name)) and channel.joined:
                    person = roster.add(channel, source)
                    if extended:
                        person.account = None if extended[0] == "*" else extended[0]
                        if ours:
                            self._me.account = person.account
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

    def _arrived(self, name: str) -> None:
        roster = self._roster
        if not (channel := roster.channel(name)):
            if roster.same(name, self._forwarded_to or ""):
                self._forwarded_to = None
                self._pending_commands.append(("PART", name))
                return
            # A bouncer tells us of its channels once, and does not answer a later JOIN.
            channel = roster.channels[roster.fold(name)] = Channel(name, None)
            channel.wanted = False
        if not channel.joined:
            channel.reset()
            self._entered(channel)

    def _vacate(self, channel: Channel) -> None:
        self._roster.vacate(channel)
        self._sender.new_targets.discard(channel)

    def _left(self, channel: Channel, nick: str, why: Problem) -> None:
        if not self._is_me(nick):
            self._roster.remove(nick, [channel])
        elif channel.joined:
            self._vacate(channel)
            self._shut_out(channel, why)
            if not channel.wanted:
                del self._roster.channels[self._roster.fold(channel.name)]

    def _renamed(self, nick: str, regain_in: float) -> None:
        self.nick = self._me.nick = nick
        self._regain_at = math.inf if self._is_me(self.settings.nick) else self._clock() + regain_in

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
        return f"{self._tokens}-{self._pings}"

    def _write_ping(self) -> None:
        self._pings += 1
        # A bouncer answers a PING itself, but asks the server about a channel that it is not in.
        self._send("NAMES" if self._login.bouncer else "PING", self._token)

    def _new_ping(self) -> str:
        self._ping()
        self._pace.spend(self._clock(), PING_COST)
        return self._token

    def _pong(self, token: str) -> None:
        self._pinged_at = None
        self._sender.pong(token)

    def _patience(self) -> float:
        return DOUBT_TIMEOUT if self._sender.in_doubt else super()._patience()

    def _advance(self) -> None:
        for nick, lookup in list(self._inbound.lookups.items()):
            if self._due(lookup.expires_at):
                self._inbound.finish(nick)
        # Joining waits for NickServ, which may bring a cloak or open a channel.
        if self._login.awaiting_nickserv and not self._due(self._nickserv_until):
            return
        while self._due(self._pace.ready_at) and (cost := self._send_next()):
            self._pace.spend(self._clock(), cost)
            self._sender.advance()
        self._sender.advance()

    def _send_next(self) -> int:
        """Send the most urgent thing, and return what it costs in lines: 0 if there was none."""
        if self._pending_commands:
            self._send(*self._pending_commands.popleft())
            return 1
        return self._ask_whois() or self._join() or self._sender.send_next() or self._idle()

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
        if (
            self._login.may_regain_nick
            and self._due(self._regain_at)
            and self._due(self._pace.full_at)
        ):
            if self._login.identified and not self._ghosted:
                self._ghosted = True
                self._regain_at = self._clock() + GHOST_DELAY
                self._send("PRIVMSG", "NickServ", f"GHOST {self.settings.nick}")
                return 1
            self._regain_at = self._clock() + REGAIN_INTERVAL
            self._send("NICK", self.settings.nick)
            return 2
        for channel in self._roster.channels.values() if self.settings.owners else ():
            unknown = channel.joined and channel.wanted and "members" not in channel.asked
            if unknown and self._due(self._pace.full_at):
                channel.asked.add("members")
                self._send("WHO", channel.name, *["%uhna"] * ("WHOX" in self._roster.features))
                return 1
        return 0


def _join_params(channels: list[Channel]) -> list[str]:
    keyed_first = sorted(channels, key=lambda channel: not channel.key)
    names = ",".join(channel.name for channel in keyed_first)
    keys = ",".join(channel.key for channel in keyed_first if channel.key)
    return [names, keys] if keys else [names]
