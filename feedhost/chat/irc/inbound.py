"""Turns what people say into messages, asking the server who they are where it has not said."""

import re
from collections import deque
from collections.abc import Callable

from irctokens.line import Line
from msgspec.structs import replace

from feedhost.chat.irc.lines import strip_codes
from feedhost.chat.irc.roster import Person, Roster
from feedhost.chat.network import Message, Rights
from feedhost.chat.session import ANSWER_TIMEOUT, Event
from feedhost.chat.text import clean

MAX_LOOKUPS = 8
MAX_HELD = 10  # messages behind one lookup
# A host for which this many lookups in a minute were in vain costs no more for now.
MAX_FRUITLESS_LOOKUPS, FRUITLESS_PERIOD = 5, 60.0
NEEDS_ACCOUNT = "login"  # the command that needs everyone's account, not only an owner's


class Lookup:
    """A WHOIS, and the messages that wait for its answer."""

    def __init__(self, sender: Person, now: float, for_login: bool) -> None:
        self.sender = sender
        self.for_login = for_login
        self.expires_at = now + ANSWER_TIMEOUT
        self.held: list[Message] = []
        self.asked = False
        self.same_person = False  # the answer is about the sender, not a later user of the nick


class Inbound:
    def __init__(
        self,
        network: str,
        prefix: str,
        roster: Roster,
        clock: Callable[[], float],
        emit: Callable[[Event], None],
    ) -> None:
        self.lookups: dict[str, Lookup] = {}  # by folded nick
        self._network = network
        self._prefix = prefix
        self._roster = roster
        self._clock = clock
        self._emit = emit
        self._fruitless: deque[tuple[str | None, bool, float]] = deque(
            maxlen=MAX_LOOKUPS * MAX_FRUITLESS_LOOKUPS
        )

    def hear(self, line: Line, our_nick: str, *, tagged: bool) -> None:
        """Take a PRIVMSG from another person. `tagged`: the server names senders' accounts."""
        roster, tags = self._roster, line.tags or {}
        target, text = line.params
        channel = roster.channel(target)
        sender = Person(line.source or "")
        for_us = channel.joined and channel.wanted if channel else roster.same(target, our_nick)
        if not for_us or not sender.host:
            return
        if action := text.startswith("\x01ACTION "):
            text = text.removeprefix("\x01ACTION ")
        elif text.startswith("\x01"):
            return
        sender.account = tags.get("account") if tagged else None
        is_operator = channel and roster.is_operator(channel, sender.nick)
        message = Message(
            network=self._network,
            room=channel.name if channel else None,
            nick=sender.nick,
            address=sender.nick,
            identity=None,
            origin=_origin(sender),
            rights=Rights.OPERATOR if is_operator else Rights.ANYONE,
            text=clean(strip_codes(text)),
            action=action,
            operates=() if channel else roster.operated_by(sender.nick),
        )
        key = roster.fold(sender.nick)
        if key not in self.lookups and not tagged:
            self._look_up(message, sender, our_nick)
        if (lookup := self.lookups.get(key)) and len(lookup.held) < MAX_HELD:
            lookup.held.append(message)
        else:
            self._deliver(message, sender)

    def receive(self, line: Line) -> None:
        """Follow the answers to our lookups."""
        fold = self._roster.fold
        match [line.command, *line.params]:
            case ["311", _, nick, user, host, *_] if lookup := self.lookups.get(fold(nick)):
                lookup.same_person = (user, host) == (lookup.sender.user, lookup.sender.host)
            case ["330", _, nick, account, _] if lookup := self.lookups.get(fold(nick)):
                lookup.sender.account = account if lookup.same_person else None
            # Identified to the nick, which is the account's name unless a 330 gives another.
            case ["307", _, nick, *_] if (
                lookup := self.lookups.get(fold(nick))
            ) and lookup.same_person:
                lookup.sender.account = lookup.sender.account or nick
            case ["318", _, nick, *_]:
                self.finish(nick)
            case ["NICK" | "QUIT", *_] if line.source:
                self.finish(line.hostmask.nickname)

    def finish(self, nick: str) -> None:
        if lookup := self.lookups.pop(self._roster.fold(nick), None):
            sender = lookup.sender
            if not (sender.account if lookup.for_login else self._roster.is_owner(sender)):
                self._fruitless.append((sender.host, lookup.for_login, self._clock()))
            if lookup.same_person and (member := self._roster.person(nick)):
                member.account = lookup.sender.account
            for message in lookup.held:
                self._deliver(message, lookup.sender)

    def _look_up(self, message: Message, sender: Person, our_nick: str) -> None:
        """Start a lookup, if the message needs one."""
        roster, now = self._roster, self._clock()
        opening = rf"\s*(@?{re.escape(our_nick)}\s?[:,]?\s*)?({re.escape(self._prefix)})?(\S*)"
        found = re.match(opening, message.text, re.IGNORECASE)
        if not found or (message.room and not (found[1] or found[2])):
            return
        for_login = found[3].lower() == NEEDS_ACCOUNT
        if not for_login and (not roster.owner_accounts or roster.is_owner(sender)):
            return
        vain = sum(
            (host, was_login) == (sender.host, for_login) and when > now - FRUITLESS_PERIOD
            for host, was_login, when in self._fruitless
        )
        if vain < MAX_FRUITLESS_LOOKUPS and len(self.lookups) < MAX_LOOKUPS:
            self.lookups[roster.fold(sender.nick)] = Lookup(sender, now, for_login)

    def _deliver(self, message: Message, sender: Person) -> None:
        if sender.account:
            message = replace(message, identity=f"account:{self._roster.fold(sender.account)}")
        if self._roster.is_owner(sender):
            message = replace(message, rights=Rights.OWNER)
        self._emit(message)


def _origin(sender: Person) -> str:
    return f"{sender.user}@{sender.host}"
