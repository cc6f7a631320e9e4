"""What a plugin needs to be a chat network."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from threading import Event
from typing import Any, NamedTuple

from feedhost.sdk.values import PluginError


class Refused(PluginError):
    """The server said no, to a line or to signing in, and would say so again."""


class Span(NamedTuple):
    """A run of plain text. Style comes from the flags alone, never from the text."""

    text: str
    bold: bool = False
    italic: bool = False
    underline: bool = False
    color: int | None = None  # 0 to 15, as IRC numbers them
    keep: bool = False  # a link, which should survive if the line is cut
    mention: bool = False  # the text is a `Message.mention`, whose owner asked to be notified


class Line(NamedTuple):
    id: str  # the same each time that this line is tried, even after a restart
    spans: tuple[Span, ...]
    notice: bool = False
    reply: bool = False  # to a command
    thread: str | None = None  # of the `Message` that it answers

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


class Message(NamedTuple):
    """Something that another person said: never a notice, an echo or history."""

    room: str | None  # spelled as it was given to `join`; None in a private chat
    nick: str
    text: str
    identity: str | None = None  # verified by the server, and spelled as `owners` lists it
    address: str | None = None  # where `say` reaches them in private; else the identity or nick
    mention: str | None = None  # what `watch --me` puts in a line; else the nick
    operator: bool = False  # of the room
    action: bool = False  # said with /me
    id: str | None = None  # within a day, the host takes each id once
    thread: str | None = None  # given back with the answers
    operates: tuple[str, ...] = ()  # in a private chat: the rooms that they are an operator of


@dataclass(frozen=True)
class ChatSettings:
    """A `[chat.NAME]` table, with its secrets read from their files."""

    name: str
    url: str
    nick: str | None = None  # None unless the operator chose one
    owners: tuple[str, ...] = ()
    password: str | None = None
    token: str | None = None
    account: str | None = None
    server: str | None = None


class Chat:
    """The host, as one connection sees it. Any thread may call it."""

    def __init__(
        self, settings: ChatSettings, stopping: Event, report: Callable[..., Any], checking: bool
    ) -> None:
        self.checking = checking
        """This is `check --connect`: sign in, but leave messages for the daemon."""
        self.settings = settings
        self.stopping = stopping
        """Set when `Network.run` is to return."""
        self._report = report

    def connected(
        self,
        nick: str,
        *,
        account: str | None = None,
        encrypted: bool = False,
        owners: Iterable[str] = (),
    ) -> None:
        """Signed in: the host now calls `join`. `owners`: addresses of those we can reach now."""
        self._report("connected", nick=nick, account=account, encrypted=encrypted, owners=[*owners])

    def rooms(self) -> list[str]:
        """Those that the host wants to be in."""
        return list(self._report("rooms"))

    def heard(self, message: Message) -> None:
        """Returns once the host has taken it."""
        self._report("heard", **message._asdict())

    def left(self, room: str, reason: str) -> None:
        """We are out of a room, kicked say. The host calls `join` again, at growing intervals."""
        self._report("left", room=room, reason=reason)

    def invited(self, room: str, identity: str) -> bool:
        """True if the room is wanted, as it is for good once an owner invites. `join` follows."""
        return bool(self._report("invited", room=room, identity=identity))


class Network:
    """One connection. The host makes a new one for each attempt, and after each update.

    Its methods are called in threads of their own, while `run` is running.
    """

    def __init__(self, chat: Chat) -> None:
        self.chat = chat

    def run(self) -> None:
        """Sign in, call `chat.connected`, and pass on what is heard until `chat.stopping` is set.

        Raise `PluginError` to be tried again soon, or `Refused` for wrong credentials.
        """
        raise NotImplementedError

    def say(self, target: str, line: Line) -> None:
        """Send to a room or an address, and return when the server has confirmed it.

        Raise `Refused` if it rejected the line, and else `PluginError`, perhaps with `retry_after`.
        """
        raise NotImplementedError

    def join(self, room: str, key: str | None) -> None:
        """Return once we are in the room, or raise `PluginError`."""

    def part(self, room: str) -> None:
        """Leave for good. An update or a restart does not call this."""

    def check_voice(self, room: str) -> None:
        """For `check --connect`: raise `Refused` if we may not speak in the room."""

    def interrupt(self) -> None:
        """`chat.stopping` was just set. Wake `run`, if it waits for something else."""
