"""What a command is, and what it is called with."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from feedhost.actions.core import Core
from feedhost.chat.network import Line, Message, Rights
from feedhost.language import _
from feedhost.model import FeedRef
from feedhost.problems import FeedhostError, Problem
from feedhost.room import Room

Reply = str | Line | Sequence[str | Line]

# What other bots, and our own command line, call the same thing.
_OTHER_WORDS = {
    **dict.fromkeys(("add", "follow", "sub"), "subscribe"),
    **dict.fromkeys(("remove", "delete", "unfollow", "unsub", "rm"), "unsubscribe"),
    **dict.fromkeys(("list", "ls", "subscriptions"), "feeds"),
    "find": "search",
    "leave": "part",
    "unpause": "resume",
}


class Declined(FeedhostError):
    """The command was typed correctly, so an example would not help."""


class Mistyped(FeedhostError):
    """A mistake that has a better example than the command's usual one."""

    def __init__(self, problem: Problem, example: str) -> None:
        super().__init__(problem)
        self.example = example


def for_example(typed: str) -> str:
    return _("Example: {command}").format(command=typed)


def nearest_command(name: str, commands: Collection[str]) -> str | None:
    if name in ("quit", "exit"):  # near to `quiet` in spelling only
        return None
    return _OTHER_WORDS.get(name) or next(iter(get_close_matches(name, commands, 1, 0.75)), None)


@dataclass
class Conversation:
    """What we remember of the conversation in one room or private chat."""

    room: Room | None = None  # whose feeds `found` comes from
    found: list[int] = field(default_factory=list)  # items that `more` has yet to show
    found_at: float = 0
    offers: list[FeedRef] = field(default_factory=list)


@dataclass(frozen=True)
class Call:
    core: Core
    message: Message
    text: str  # after the command's name
    prefix: str  # as it must be typed here
    conversation: Conversation
    about: Room | None  # the room that it was said in, or that an owner named
    commands: dict[str, "Command"]
    on_command_line: bool = False

    @property
    def room(self) -> Room:
        if self.about is not None:
            return self.about
        if self.message.rights == Rights.OWNER:
            example = next(iter(self.core.networks.rooms), "libera/#news")
            raise Declined("commands.name_the_room", example=example)
        if self.message.operates:
            raise Declined("commands.name_the_room", example=self.message.operates[0])
        raise Declined("commands.say_it_in_the_room")

    def words(self, least: int, most: int, *, rest: bool = False) -> list[str]:
        """The arguments, padded with empty ones. With `rest`, the last takes all that is left."""
        words = self.text.split(None, most - 1 if rest else -1)
        if len(words) < least:
            raise FeedhostError("commands.too_few_words")
        if len(words) > most:
            raise FeedhostError("commands.too_many_words")
        return words + [""] * (most - len(words))


Handler = Callable[[Call], Awaitable[Reply]]


@dataclass(frozen=True)
class Command:
    name: str
    usage: str  # of its arguments
    help: str
    example: str | None
    rights: Rights
    run: Handler
    # A plugin's usage and help in the reader's language, which only its own catalogue has.
    translated: Callable[[], Awaitable[tuple[str, str]]] | None = None


def command(usage: str = "", rights: Rights = Rights.ANYONE) -> Callable[[Handler], Command]:
    """Make a command of a function. Its docstring is the help, and may end with `Example: ...`."""

    def make(run: Handler) -> Command:
        help, __, example = " ".join((inspect.getdoc(run) or "").split()).partition(" Example: ")
        return Command(run.__name__.rstrip("_"), usage, help, example or None, rights, run)

    return make
