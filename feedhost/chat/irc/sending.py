"""Sends lines, and finds out whether each reached everyone that it was for.

Only one line is unconfirmed at a time, and a ping closes its errors, so that an error is never
blamed on another line. Where a server would not tell us of a refusal, we ask for the channel's
modes first, and hold back what they would silence.
"""

import re
from collections.abc import Callable

from irctokens.line import Line

from feedhost.chat.irc import lines
from feedhost.chat.irc.bouncers import Bouncer
from feedhost.chat.irc.flight import TOO_MANY_TARGETS, Flight
from feedhost.chat.irc.login import Login
from feedhost.chat.irc.new_targets import NewTargets
from feedhost.chat.irc.roster import Channel, Roster
from feedhost.chat.network import Offline, Refused
from feedhost.chat.pacing import Outgoing, SendQueue
from feedhost.chat.session import Event, RoomChanged, Settled, Write
from feedhost.problems import Problem

ECHO_TIMEOUT = 2.0  # seconds, after which a ping finds out whether the echo will ever come
LONGEST_USER, LONGEST_HOST = 12, 64  # assumed until the server has shown us our own
HISTORY_LENGTH = 100  # messages to look through for our own
ID_TAG = "+feedhost/id"

_LIMITED = Problem("chat.too_many_targets")


class Sender:
    def __init__(
        self,
        roster: Roster,
        login: Login,
        queue: SendQueue,
        clock: Callable[[], float],
        due: Callable[[float], bool],
        emit: Callable[[Event], None],
        ping: Callable[[], str],
    ) -> None:
        """`ping` sends one, and returns the token that `pong` is called with."""
        self.new_targets = NewTargets()
        self._roster = roster
        self._login = login
        self._queue = queue
        self._clock = clock
        self._due = due
        self._emit = emit
        self._ping = ping
        self._flight: Flight | None = None

    @property
    def in_doubt(self) -> bool:
        """Whether a line has been sent, and neither confirmed nor refused."""
        return bool(self._flight and self._flight.text)

    @property
    def lacks_echo(self) -> bool:
        return bool(self._flight and self._flight.expects_echo and not self._flight.echoed)

    @property
    def trusts_echo(self) -> bool:
        return "echo-message" in self._login.capabilities and not self._login.bouncer

    @property
    def sends_ids(self) -> bool:
        # ZNC's buffers also hold the lines that the server refused.
        denied = self._roster.features.get("CLIENTTAGDENY", "").split(",")
        allowed = "*" not in denied and self._login.bouncer is not Bouncer.ZNC
        return allowed and "message-tags" in self._login.capabilities

    def check_target(self, target: str) -> None:
        if channel := self._roster.channel(target):
            if not (channel.joined and channel.wanted):
                raise Offline("chat.not_in_room", room=target)
            if channel in self.new_targets.waiting:
                raise Offline(_LIMITED)
        elif self._roster.is_channel(target):
            raise Offline("chat.not_in_room", room=target)
        elif not re.fullmatch(lines.WORD, target):
            raise Refused("chat.no_irc_target", target=target)

    def note_error(self, line: Line) -> None:
        if self._flight and self._flight.text:
            self._flight.note_error(line, self._roster)

    def note_history(self, line: Line) -> None:
        """Take a replayed message. Only one with a `msgid` has been through the server."""
        tags, me, sender = line.tags or {}, self._roster.me, line.hostmask
        ours = (sender.username, sender.hostname) == (me.user, me.host)
        channel = self._roster.channel(line.params[0])
        if channel and ours and "msgid" in tags and ID_TAG in tags:
            channel.our_lines.append(tags[ID_TAG])

    def note_echo(self, target: str, text: str) -> None:
        flight, roster = self._flight, self._roster
        if not (flight and flight.text):
            return
        if roster.same(target, flight.outgoing.target):
            flight.echoed = True
            # Another text is from another client with our nick, or else a filter has changed ours.
            if flight.has_text(text) and self.trusts_echo:
                flight.refusal = None
                self._land(flight)
        elif (channel := roster.channel(target[1:])) and flight.has_text(text):  # as in @#news
            channel.modes.seen_muted = True
            self._settle(flight, Refused("chat.muted"))

    def pong(self, token: str) -> None:
        if (flight := self._flight) and flight.token == token:
            flight.token = None
            if flight.text:
                self._land(flight)

    def advance(self) -> None:
        """Do what is due, and costs no line."""
        for channel in self.new_targets.release(self._clock(), self._due, self._roster.has_voice):
            self._emit(RoomChanged(channel.name, None))
        flight = self._flight
        if flight and flight.text and not flight.token and self._due(flight.ping_at):
            flight.token = self._ping()

    def send_next(self) -> int:
        """Returns what it cost in lines: 0 if there was nothing to send."""
        while self._flight or self._queue:
            flight = self._flight = self._flight or Flight(self._queue.take())
            if flight.text or flight.token:
                return 0
            try:
                if cost := self._launch(flight):
                    return cost
                self._settle(flight, None)
            except (Offline, Refused) as error:
                self._settle(flight, error)
        return 0

    def _launch(self, flight: Flight) -> int:
        outgoing, me = flight.outgoing, self._roster.me
        target, line = outgoing.target, outgoing.line
        self.check_target(target)
        if channel := self._roster.channel(target):
            if (questions := self._questions(channel, outgoing)) is not None:
                for question in questions:
                    self._emit(Write(lines.encode(*question)))
                flight.token = self._ping()
                return len(questions) or 1
            if line.id in channel.our_lines:
                return 0
            if self._is_muted(channel, outgoing):
                raise Refused("chat.muted")
        if outgoing.dry_run:
            return 0
        styled = not flight.without_style and (channel is None or channel.styled)
        user, host = me.user or "x" * LONGEST_USER, me.host or "x" * LONGEST_HOST
        text = lines.compose(line, f"{me.nick}!{user}@{host}", target, styled=styled)
        if not lines.strip_codes(text).strip():
            raise Refused("chat.empty_line")
        flight.text = text
        # The echo of a private line may come from a distant server, after the pong.
        flight.expects_echo = channel is not None and "echo-message" in self._login.capabilities
        if self.trusts_echo:
            flight.ping_at = self._clock() + ECHO_TIMEOUT
        tags = {ID_TAG: line.id} if channel and line.id and self.sends_ids else None
        self._emit(Write(lines.encode(lines.verb(line), target, text, tags=tags)))
        return 1

    def _questions(self, channel: Channel, outgoing: Outgoing) -> list[tuple[str, ...]] | None:
        """What to ask before this line. With an empty list, only a ping is to be waited for."""
        roster, name = self._roster, channel.name

        def first(topic: str) -> bool:
            is_new = topic not in channel.asked
            channel.asked.add(topic)
            return is_new

        if outgoing.line.id and self.sends_ids and first("history"):
            if "draft/chathistory" not in self._login.capabilities:
                return []  # what the server replays on joining may still be on its way
            most = roster.features.get("CHATHISTORY", "")
            length = min(int(most) if most.isdecimal() else 0, HISTORY_LENGTH) or HISTORY_LENGTH
            return [("CHATHISTORY", "LATEST", name, "*", str(length))]
        if roster.has_voice(channel):
            return None
        if (self._gets_no_error(outgoing) or roster.can_hide_refusals) and first("modes"):
            return [("MODE", name)]
        if self._would_not_be_told(channel, outgoing) and first("masks"):
            return [("MODE", name, mode) for mode in "bq" if mode in roster.list_modes]
        return None

    def _gets_no_error(self, outgoing: Outgoing) -> bool:
        return bool(outgoing.dry_run or (outgoing.line.notice and not self.trusts_echo))

    def _would_not_be_told(self, channel: Channel, outgoing: Outgoing) -> bool:
        hidden = self._roster.can_hide_refusals and channel.modes.hides_refusals
        return hidden or self._gets_no_error(outgoing)

    def _is_muted(self, channel: Channel, outgoing: Outgoing) -> bool:
        """Where the server would tell us, it is left to the server."""
        if self._roster.has_voice(channel):
            return False
        # A bouncer signs in to the account by itself, and does not say so.
        identified = bool(self._login.identified or self._login.bouncer)
        return channel.modes.seen_muted or (
            self._would_not_be_told(channel, outgoing)
            and channel.modes.mute(lambda mask: self._roster.lists_us(mask, identified), identified)
        )

    def _land(self, flight: Flight) -> None:
        channel = self._roster.channel(flight.outgoing.target)
        if not flight.refusal and (flight.echoed or not flight.expects_echo):
            if channel and channel.joined and self._is_muted(channel, flight.outgoing):
                self._settle(flight, Refused("chat.muted"))  # the mode was set as the line went
                return
            if channel and flight.without_style:
                channel.styled = False
            self._settle(flight, None)
        elif channel and not channel.joined:
            self._settle(flight, Offline("chat.not_in_room", room=channel.name))
        elif channel and flight.refused_by == TOO_MANY_TARGETS:
            self.new_targets.add(channel, self._clock())
            self._emit(RoomChanged(channel.name, _LIMITED))
            self._settle(flight, Offline(_LIMITED))
        elif channel and flight.may_be_for_its_style:
            self._flight = Flight(flight.outgoing)
            self._flight.without_style = True
        else:
            self._settle(flight, Refused(flight.refusal or "chat.line_dropped"))

    def _settle(self, flight: Flight, error: Offline | Refused | None) -> None:
        self._flight = None
        self._emit(Settled(flight.outgoing, error))
