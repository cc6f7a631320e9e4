"""From a line that somebody said to the lines that answer it."""

import logging
import re
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import lru_cache, partial

from msgspec.structs import replace
from twisted.internet.defer import Deferred
from twisted.internet.task import deferLater

from feedhost.actions.core import Core
from feedhost.chat.kinds import fold_room
from feedhost.chat.network import Line, Message, Rights
from feedhost.commands.backlog import Backlog
from feedhost.commands.flood import BURST, SECONDS_EACH, FloodLimit, Verdict
from feedhost.commands.table import (
    Call,
    Command,
    Conversation,
    Declined,
    Mistyped,
    Reply,
    for_example,
    nearest_command,
)
from feedhost.commands.turns import Turns
from feedhost.config.duration import DAY
from feedhost.language import _, speaking
from feedhost.net.exchange import FetchError
from feedhost.plugin_host.process import PluginFailed
from feedhost.problems import FeedhostError
from feedhost.room import CONSOLE, CONSOLE_ROOM, Room
from feedhost.store.engine.database import StoreError

log = logging.getLogger(__name__)

MOST_LINES_IN_A_ROOM = 5
MOST_CONVERSATIONS = 2048
# A person's commands run in order, but one that waits on a slow server holds the next this long.
PATIENCE_SECONDS = 2
# Setting up a room is no flood: past the limit it is obeyed, and only the answers have to wait.
MOST_ANSWERS_OWED = 1000
GATHERING_SECONDS = 1  # for the rest of a paste to arrive
_NOT_SETUP = ("refresh",)  # each costs a publisher a fetch
_ROOM_FIRST = re.compile(r"(\S*[#/@]\S+)\s+(\S+)")  # `#news feeds` for `feeds #news`
_NEEDS_NO_EXAMPLE = (Declined, FetchError, StoreError, PluginFailed)


def _place(message: Message) -> Room:
    return Room.parse(message.place)


def _apology(problem: str) -> str:
    if problem.endswith(("?", "？")):
        # Translators: {problem} is a message that starts in lower case, and ends in a question.
        return _("Sorry, {problem}").format(problem=problem)
    # Translators: {problem} is a message that starts in lower case, and has no full stop.
    return _("Sorry, {problem}.").format(problem=problem.rstrip(".。"))


class Dispatcher:
    def __init__(
        self, core: Core, commands: Iterable[Command], steady: Callable[[], float] = time.monotonic
    ) -> None:
        self._core = core
        self._own = {each.name: each for each in commands}
        self._steady = steady
        self._flood = FloodLimit()
        self._setup_flood = FloodLimit()
        self._conversation = lru_cache(MOST_CONVERSATIONS)(lambda place: Conversation())
        self._turns = Turns(core.reactor)
        self._backlogs: dict[tuple[Room, str], Backlog] = {}
        self._unconfirmed: Counter[Room] = Counter()  # lines, by place

    def heard(self, message: Message) -> None:
        name, text, addressed = self._split(message)
        known = self._own.get(name) or self._core.plugins.hooks.commands.get(name)
        if known is None:
            with self._speaking_to(message):
                self._core.plugins.hooks.heard(message)
            # In a room it may be meant for another bot, or be talk about us.
            if not (name and addressed):
                return
        if message.operates and name in self._own:  # `_room_meant` holds them to those rooms
            message = replace(message, rights=max(message.rights, Rights.OPERATOR))
        person = f"{message.network}/{message.origin}"
        allowed = known is not None and message.rights >= known.rights
        only_reads = name in self._own and self._own[name].rights == Rights.ANYONE
        sets_up = allowed and name in self._own and not only_reads and name not in _NOT_SETUP
        verdict = Verdict.OBEY
        if message.rights < Rights.OWNER:
            limit = self._setup_flood if sets_up else self._flood
            verdict = limit.judge(person, self._steady())
        past_limit = verdict is not Verdict.OBEY
        if sets_up and message.rights < Rights.OWNER:
            obey = self._answers_owed(message, person) < MOST_ANSWERS_OWED
        else:
            obey = not past_limit
        if obey:
            patience = DAY if message.network == CONSOLE else PATIENCE_SECONDS
            work = partial(self._obey, message, person, name, text, sets_up, past_limit)
            self._turns.add(person, work, patience)
        elif allowed and not only_reads:
            self._backlog(message, person).refused[name] += 1
        elif verdict is Verdict.WARN:
            with self._speaking_to(message):
                warning = _("slow down, please; I will listen again in a moment.")
            self._send(message, [Line.of(f"{message.nick}: {warning}")])

    def _speaking_to(self, message: Message) -> speaking:
        return speaking(self._core.networks.languages.of(_place(message)))

    async def _obey(
        self,
        message: Message,
        person: str,
        name: str,
        text: str,
        sets_up: bool,
        past_limit: bool,
        earlier: Sequence[Awaitable[None]],
    ) -> None:
        names_a_feed = sets_up and self._own[name].usage.startswith("NAME")
        with self._speaking_to(message):
            reply = await self._answer(message, name, text, earlier if names_a_feed else ())
        lines = [
            Line.of(each) if isinstance(each, str) else each
            for each in ([reply] if isinstance(reply, str | Line) else reply)
        ]
        backlog = self._backlogs.get((_place(message), person))
        # An owner has no limit, but a network's queue of replies has.
        crowded = message.network != CONSOLE and self._unconfirmed[_place(message)] >= BURST
        if past_limit or (sets_up and (crowded or (backlog and backlog.answers))):
            self._backlog(message, person).answers.extend(lines)
        else:
            self._send(message, lines, name)

    def _answers_owed(self, message: Message, person: str) -> int:
        backlog = self._backlogs.get((_place(message), person))
        return self._turns.unfinished(person) + (len(backlog.answers) if backlog else 0)

    def _backlog(self, message: Message, person: str) -> Backlog:
        """What is put in it is said at the flood limit's own pace."""
        key = _place(message), person

        def next_line() -> Line | None:
            with self._speaking_to(message):
                return self._backlogs[key].next_line()

        async def drain() -> None:
            try:
                await deferLater(self._core.reactor, GATHERING_SECONDS)
                while line := next_line():
                    await self._say(_place(message), line)
                    await deferLater(self._core.reactor, SECONDS_EACH)
            finally:
                del self._backlogs[key]

        if key not in self._backlogs:
            self._backlogs[key] = Backlog(message.nick)
            Deferred.fromCoroutine(drain())
        return self._backlogs[key]

    def _split(self, message: Message) -> tuple[str, str, bool]:
        """The command's name and its text, and whether the line can only be meant for us."""
        networks = self._core.networks
        text = message.text.strip()
        prefix = networks.prefix(message.network)
        private = message.room in (None, CONSOLE)
        nick = re.escape(message.our_nick or networks.open[message.network].nick)
        by_nick = re.match(rf"(?:@?{nick}\s?[:,]|@{nick}\s)\s*", text, re.IGNORECASE)
        if message.action or not (private or by_nick or text.startswith(prefix)):
            return "", "", False
        text = text[by_nick.end() if by_nick else 0 :].removeprefix(prefix)
        if private and (first := _ROOM_FIRST.match(text)) and first[2].lower() in self._own:
            text = f"{first[2]} {first[1]}{text[first.end() :]}"
        name, *rest = re.split(r"\s+", text, maxsplit=1)
        name = name.lower().rstrip("?!.") or name
        # After our nick, a near miss is a typo. After the prefix, it may be another bot's.
        for_us = private or bool(by_nick and get_close_matches(name, self._own, 1, 0.8))
        return name, "".join(rest), for_us

    def _commands(self) -> dict[str, Command]:
        plugins = self._core.plugins

        def hosted(name: str, usage: str, help: str, rights: Rights) -> Command:
            async def run(call: Call) -> Reply:
                return await plugins.hooks.command(name, call.text, call.message)

            async def translated() -> tuple[str, str]:
                return await plugins.hooks.command_help(name)

            return Command(name, usage, help, None, rights, run, translated)

        # A plugin may have had the name before this release took it.
        theirs = {
            c.name: hosted(c.name, c.usage, c.help, c.rights)
            for c in plugins.hooks.commands.values()
            if c.name not in self._own
        }
        return self._own | theirs

    async def _answer(
        self, message: Message, name: str, text: str, earlier: Sequence[Awaitable[None]]
    ) -> Reply:
        """If it fails while `earlier` commands are running, it is tried again after them."""
        commands = self._commands()  # as they are now: the last command may have installed one
        private = message.room in (None, CONSOLE)
        prefix = "" if private else self._core.networks.prefix(message.network)
        if name not in commands:
            if nearest := nearest_command(name, commands):
                return _("I know no such command. Did you mean {name}?").format(name=nearest)
            if message.room == CONSOLE:
                return _("I know no such command. Try: help. Ctrl-C stops feedhost.")
            return _("I know no such command. Try: help")
        known = commands[name]
        if message.rights < known.rights:
            if known.rights == Rights.OWNER:
                return _("Sorry, {name} is only for my owners.").format(name=name)
            return _("Sorry, {name} is only for a room's operators.").format(name=name)
        about = _place(message) if message.room else None
        conversation = self._conversation(_place(message))
        try:
            if (
                private
                and message.rights >= Rights.OPERATOR
                and name in self._own
                and name != "join"
            ):
                about, rest = self._room_meant(message, text)
                if name == "language" and rest == text and message.room is None:
                    about = None  # unless a room is named, it is about this private chat
                text = rest
            call = Call(self._core, message, text, prefix, conversation, about, commands)
            if earlier:  # such as a slow `subscribe`, which makes the feed that this one names
                with suppress(FeedhostError):
                    return await known.run(call)
                for each in earlier:
                    await each
            return await known.run(call)
        except FeedhostError as error:
            problem = _apology(error.shown())
            example = error.example if isinstance(error, Mistyped) else known.example
            if example and not isinstance(error, _NEEDS_NO_EXAMPLE):
                return f"{problem} {for_example(prefix + example)}"
            return problem
        except Exception:
            log.exception("the command %s failed unexpectedly", name)
            return _("Sorry, that failed because of a fault in feedhost. The log has the details.")

    def _room_meant(self, message: Message, text: str) -> tuple[Room | None, str]:
        """An owner or an operator in private names the room first, unless they have only one."""
        rooms, is_owner = self._core.networks.rooms, message.rights == Rights.OWNER
        services = {room.name.rpartition("@")[2] for room in rooms}
        known = {spelling for room in rooms for spelling in (room.name, str(room))}
        if not is_owner:
            rooms = [
                r for r in rooms if r.network == message.network and r.name in message.operates
            ]
        first, __, rest = text.partition(" ")
        typed = fold_room(self._core.config, first)
        # A plugin's network may tell names apart by case.
        here = fold_room(self._core.config, f"{message.network}/{first}").partition("/")[2]
        named = Room.parse(typed)
        matching = [room for room in rooms if named == room or room.name in (typed, here)]
        if len(matching) > 1:
            matching = [room for room in matching if room.network == message.network]
        if matching:
            return matching[0], rest.strip()
        to_console = named == CONSOLE_ROOM and message.room != CONSOLE  # there, it is just a word
        is_outlet = named.name and named.network in self._core.plugins.hooks.destinations
        if (to_console or is_outlet) and is_owner:
            return named, rest.strip()
        # A mistyped room must not become part of a command for another room.
        if (
            is_outlet
            or {typed, here} & known
            or re.match(r"[\w-]+/#", typed)
            or (named.name and named.network in self._core.config.chat)
            or typed.partition("@")[2] in services
        ):
            if not is_owner:
                raise Declined("commands.not_their_room", room=first[:80])
            raise Declined("commands.unknown_room", room=first[:80])
        if message.room == CONSOLE:
            return CONSOLE_ROOM, text
        return rooms[0] if len(rooms) == 1 and not typed.startswith("#") else None, text

    def _send(self, message: Message, lines: list[Line], name: str = "") -> None:
        sending = [(_place(message), replace(line, thread=message.thread)) for line in lines]
        # A plugin's answer, such as a game's board, is for the whole room.
        if (
            len(lines) > MOST_LINES_IN_A_ROOM
            and name in self._own
            and message.room not in (None, CONSOLE)
        ):
            with self._speaking_to(message):
                why = _("that is long, so I am sending it in private.")
            notice = Line.of(f"{message.nick}: {why}")
            asker = Room.on(message.network, message.address)
            sending = [(_place(message), notice), *((asker, line) for line in lines)]
        # All are queued at once, so that two answers do not interleave.
        for place, line in sending:
            Deferred.fromCoroutine(self._say(place, line))

    async def _say(self, place: Room, line: Line) -> None:
        self._unconfirmed[place] += 1
        try:
            await self._core.networks.say(place, line, reply=True)
        except FeedhostError as error:
            log.info("a reply to %s was not delivered: %s", place, error)
        finally:
            self._unconfirmed -= Counter([place])  # which keeps no zeros
