"""What the rest of feedhost knows about a chat network.

Rooms and people are named as their network names them (`#news`, `news@rooms.example.org`).
Room names are always passed through `NetworkKind.fold`, so they compare equal.
"""

from enum import IntEnum
from typing import Protocol

from msgspec import Struct

from feedhost.problems import FeedhostError, Problem


class Span(Struct, frozen=True):
    """A run of plain text. Style comes from the flags alone, never from the text."""

    text: str
    bold: bool = False
    italic: bool = False
    underline: bool = False
    color: int | None = None  # 0 to 15, as IRC numbers them
    keep: bool = False  # survives whole when the line must be cut: a link
    mention: bool = False  # of someone who asked to be notified


class Line(Struct, frozen=True):
    spans: tuple[Span, ...]
    notice: bool | None = None  # None for the custom of the network
    # Set on announcements, and the same on each retry, so that a network with room history
    # can tell that it has the line already.
    id: str | None = None
    thread: str | None = None  # of the message that it answers

    @classmethod
    def of(cls, text: str) -> "Line":
        return cls((Span(text),))

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


class Rights(IntEnum):
    ANYONE = 0
    OPERATOR = 1  # of the room that the message was said in
    OWNER = 2


class Message(Struct, frozen=True):
    """Something that another person said just now: never a notice, an echo or history."""

    network: str
    room: str | None  # None in a private chat
    nick: str
    address: str  # where `say` reaches the sender in private
    identity: str | None  # verified by the server: "account:alice" or a bare JID
    origin: str  # what flood limits count by; a change of nick does not change it
    rights: Rights
    text: str  # without formatting codes
    action: bool = False  # said with /me
    our_nick: str | None = None  # in that room, where each room has its own
    mention: str | None = None  # what notifies the sender, if not their nick
    thread: str | None = None
    operates: tuple[str, ...] = ()  # in a private chat: the rooms that the sender is an operator of

    @property
    def place(self) -> str:
        """Where an answer goes: `NETWORK/NAME` of the room or of the sender, or `console`."""
        return (
            self.network
            if self.room == self.network
            else f"{self.network}/{self.room or self.address}"
        )


class Offline(FeedhostError):
    """The line was not confirmed because we are not connected, or not in the room."""


class Refused(FeedhostError):
    """The server rejected the line; the message is its reason."""


def is_lasting(trouble: Problem) -> bool:
    """Whether a connection's trouble is a refusal that somebody has to cure."""
    return trouble.code == "chat.sign_in_refused"


class ConnectionFacts(Struct, frozen=True):
    encrypted: bool
    account: str | None
    confirmation: Problem  # how we learn that a line has arrived


class Listener(Protocol):
    is_checking: bool  # this is `check --connect`, which hears nothing

    def is_ours(self, network: str) -> bool:
        """False once another daemon may hold this connection. Nothing is written then."""

    def heard(self, message: Message) -> None: ...

    def connection_changed(self, network: str, trouble: Problem | None) -> None:
        """`trouble` is None once we are signed in, and otherwise says why we are not."""

    def room_changed(self, network: str, room: str, trouble: Problem | None) -> None:
        """`trouble` is None once we can speak in the room, and otherwise says why we cannot."""

    async def is_new(self, network: str, message_id: str) -> bool:
        """False if a message with this id was heard lately, by any daemon."""

    async def invited(self, network: str, room: str) -> None:
        """An owner wants us in a room."""


class Network(Protocol):
    """One connection, which reconnects by itself from `start` until `stop`."""

    name: str

    @property
    def nick(self) -> str: ...

    def start(self) -> None:
        """Called again, it cuts short the long wait after a refusal to let us in."""

    async def stop(self) -> None: ...

    def join(self, room: str, key: str | None = None) -> None:
        """Be in this room, now and after every reconnection."""

    def part(self, room: str) -> None: ...

    def owners_present(self) -> list[str]:
        """The private addresses of the owners who are known to be online."""

    def operated_by(self, address: str, origin: str) -> tuple[str, ...]:
        """The rooms that a message's sender operates now. Empty if that is not shown."""

    async def say(self, target: str, line: Line, *, reply: bool = False) -> None:
        """Send one line to a room or an address, and return when the server has confirmed it.

        Replies go ahead of announcements. Raises `Offline` or `Refused`.
        """


class RemoteNetwork(Network, Protocol):
    """One that has a server, unlike the console."""

    def facts(self) -> ConnectionFacts:
        """Raises `Offline`."""

    async def check_voice(self, room: str) -> None:
        """Raise what `say` would, as far as that can be known without saying anything."""
