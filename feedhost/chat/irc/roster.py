"""Who is in our channels, and with what standing, in the server's own dialect."""

import re
import string
from collections import deque
from collections.abc import Iterable
from fnmatch import fnmatchcase

from irctokens.hostmask import hostmask

from feedhost.chat.irc.modes import MASK_LISTS, ChannelModes
from feedhost.chat.session import Room

MAX_REMEMBERED = 1000  # ids of our own lines

_ASCII = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_STRICT = _ASCII | str.maketrans("[]\\", "{}|")
_CASE_MAPS = {
    "ascii": _ASCII,
    "rfc1459": _STRICT | str.maketrans("^", "~"),
    "rfc1459-strict": _STRICT,
    "strict-rfc1459": _STRICT,
}


class Person:
    def __init__(self, source: str) -> None:
        self.nick = hostmask(source).nickname
        self.user: str | None = None
        self.host: str | None = None
        self.account: str | None = None
        self.seen_as(source)

    def seen_as(self, source: str) -> None:
        mask = hostmask(source)
        self.user = mask.username or self.user
        self.host = mask.hostname or self.host


class Channel(Room):
    def __init__(self, name: str, key: str | None) -> None:
        super().__init__(name, key)
        self.wanted = True  # unless a bouncer or the server put us there
        self.members: dict[str, set[str]] = {}  # by folded nick: modes such as "o"
        self.our_lines: deque[str] = deque(maxlen=MAX_REMEMBERED)  # the ids in its history
        self.reset()

    def reset(self) -> None:
        self.styled = True  # until it refuses formatting
        self.modes = ChannelModes()
        self.asked: set[str] = set()  # what we have asked about it since we joined


class Roster:
    def __init__(self, nick: str, owners: Iterable[str]) -> None:
        self.me = Person(nick)
        self.channels: dict[str, Channel] = {}  # by folded name
        self.people: dict[str, Person] = {}  # by folded nick; only those who share a channel
        self.features = {"CHANTYPES": "#&", "CHANMODES": "beI,k,l,imnpst"}
        self._case_map = _CASE_MAPS["rfc1459"]
        self._ranks = {"@": "o", "+": "v"}  # highest first
        pairs = [owner.partition(":")[::2] for owner in owners]
        self.owner_accounts = [value for kind, value in pairs if kind == "account"]
        self._owner_masks = [value for kind, value in pairs if kind == "mask"]

    def learn(self, tokens: Iterable[str]) -> None:
        """Take in the tokens of an ISUPPORT line."""
        self.features.update(token.partition("=")[::2] for token in tokens)
        if prefix := re.fullmatch(r"\((.*)\)(.*)", self.features.get("PREFIX", "")):
            self._ranks = dict(zip(prefix[2], prefix[1], strict=False))
        self._case_map = _CASE_MAPS.get(self.features.get("CASEMAPPING", "rfc1459"), _ASCII)
        self.channels = {self.fold(channel.name): channel for channel in self.channels.values()}

    @property
    def list_modes(self) -> str:
        return self.features["CHANMODES"].partition(",")[0]

    @property
    def can_hide_refusals(self) -> bool:
        """Whether the server has a mode that passes muted people's lines to the operators."""
        flags = self.features["CHANMODES"].rpartition(",")[2]
        return "STATUSMSG" in self.features and ("z" in flags or "U" in flags)

    def fold(self, name: str) -> str:
        return name.translate(self._case_map)

    def same(self, one: str, other: str) -> bool:
        return self.fold(one) == self.fold(other)

    def is_channel(self, name: str) -> bool:
        return name.startswith(tuple(self.features["CHANTYPES"]))

    def channel(self, name: str) -> Channel | None:
        return self.channels.get(self.fold(name))

    def person(self, nick: str) -> Person | None:
        return self.people.get(self.fold(nick))

    def add(self, channel: Channel, entry: str) -> Person:
        """Add a member, given as in NAMES or as the source of a JOIN."""
        source = entry.lstrip("".join(self._ranks))
        arrival = Person(source)
        key = self.fold(arrival.nick)
        channel.members[key] = {self._ranks[symbol] for symbol in entry.removesuffix(source)}
        person = self.people.setdefault(key, arrival)
        person.seen_as(source)
        return person

    def remove(self, nick: str, channels: Iterable[Channel]) -> None:
        key = self.fold(nick)
        for channel in channels:
            channel.members.pop(key, None)
        if not any(key in channel.members for channel in self.channels.values()):
            self.people.pop(key, None)

    def vacate(self, channel: Channel) -> None:
        for nick in list(channel.members):
            self.remove(nick, [channel])

    def rename(self, old: str, new: str) -> None:
        old_key, new_key = self.fold(old), self.fold(new)
        if person := self.people.pop(old_key, None):
            person.nick = new
            self.people[new_key] = person
        for channel in self.channels.values():
            if old_key in channel.members:
                channel.members[new_key] = channel.members.pop(old_key)

    def change_modes(self, channel: Channel, changes: str, arguments: list[str]) -> None:
        lists, always, when_set, *_ = (self.features["CHANMODES"] + ",,").split(",")
        remaining = iter(arguments)
        adding = True
        for mode in changes:
            if mode in "+-":
                adding = mode == "+"
            elif mode in self._ranks.values():
                held = channel.members.get(self.fold(next(remaining, "")), set())
                (held.add if adding else held.discard)(mode)
            elif mode in lists and mode in MASK_LISTS:
                channel.modes.change(mode, adding, self.fold(next(remaining, "")))
            elif mode in lists + always or (adding and mode in when_set):
                next(remaining, None)
            else:
                channel.modes.change(mode, adding)
                channel.styled = True  # this may have been the mode that forbade it

    def is_operator(self, channel: Channel, nick: str) -> bool:
        above, operator, _ = "".join(self._ranks.values()).partition("o")
        held = channel.members.get(self.fold(nick), set())
        return bool(operator) and not held.isdisjoint(above + operator)

    def operated_by(self, nick: str) -> tuple[str, ...]:
        ours = (each for each in self.channels.values() if each.joined and each.wanted)
        return tuple(each.name for each in ours if self.is_operator(each, nick))

    def has_voice(self, channel: Channel) -> bool:
        """Whether we have voice there, or a rank above it."""
        return bool(channel.members.get(self.fold(self.me.nick)))

    def lists_us(self, mask: str, identified: bool) -> bool:
        """Whether an entry among a channel's bans, quiets or exceptions means us."""
        if mask in ("$a", self.fold("$~a")):  # solanum's: everyone with an account, or without
            return identified == (mask == "$a")
        if mask.startswith("$a:"):
            return fnmatchcase(self.fold(self.me.account or ""), _pattern(mask[3:]))
        # `m:` makes a ban a mute on InspIRCd and Ergo, and `$#channel` forwards on solanum.
        return self._matches(self.me, mask.removeprefix("m:").partition("$#")[0])

    def is_owner(self, person: Person) -> bool:
        if person.account and any(self.same(person.account, name) for name in self.owner_accounts):
            return True
        return any(self._matches(person, mask) for mask in self._owner_masks)

    def _matches(self, person: Person, mask: str) -> bool:
        source = self.fold(f"{person.nick}!{person.user}@{person.host}")
        return bool(person.host) and fnmatchcase(source, _pattern(self.fold(mask)))


def _pattern(mask: str) -> str:
    """Only * and ? are wild in a mask: a bracket is a letter."""
    return mask.replace("[", "[[]")
