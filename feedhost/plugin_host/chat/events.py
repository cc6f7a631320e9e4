"""What a plugin's network reports to the host, and what a message becomes here."""

from msgspec import Struct

from feedhost.chat.network import Message, Rights
from feedhost.chat.text import clean
from feedhost.config.settings import ChatSettings

LONGEST_TEXT = 8000  # characters that are heard of one message
LONGEST_NAME = 300


class _Event(Struct, frozen=True, tag_field="event", tag=str.lower):
    pass


class Connected(_Event, frozen=True):
    nick: str
    account: str | None
    encrypted: bool
    owners: list[str]


class Left(_Event, frozen=True):
    room: str
    reason: str


class Invited(_Event, frozen=True):
    room: str
    identity: str


class Rooms(_Event, frozen=True):
    """Asks which are wanted."""


class Heard(_Event, frozen=True):
    room: str | None
    nick: str
    text: str
    identity: str | None
    address: str | None
    mention: str | None
    operator: bool
    action: bool
    id: str | None
    thread: str | None
    operates: tuple[str, ...]

    def message(self, network: str, settings: ChatSettings) -> Message:
        rights = Rights.OPERATOR if self.operator and self.room else Rights.ANYONE
        nick = clean(self.nick[:LONGEST_NAME])
        return Message(
            network,
            self.room,
            nick,
            address=self.address or self.identity or nick,
            identity=self.identity,
            origin=self.identity or self.address or nick,
            rights=Rights.OWNER if self.identity in settings.owners else rights,
            text=clean(self.text[:LONGEST_TEXT]),
            action=self.action,
            thread=self.thread,
            operates=() if self.room else self.operates,
            mention=self.mention and clean(self.mention[:LONGEST_NAME]),
        )


Event = Connected | Left | Invited | Heard | Rooms
