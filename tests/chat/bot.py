"""A network under test, with a listener that remembers what it was told."""

import time

from twisted.internet import task

from feedhost.chat.kinds import kind_of
from feedhost.chat.network import Line
from feedhost.config.settings import ChatSettings
from feedhost.net.tls import Trust


async def until(condition, what=lambda: ""):
    from twisted.internet import reactor

    deadline = time.monotonic() + 45
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out: {what()}"
        await task.deferLater(reactor, 0.005)
    return value


class Bot:
    def __init__(self, server, rooms, /, *, trusting=True, **settings):
        from twisted.internet import reactor

        self.messages = []
        self.changes = []  # (room, trouble), with None as the room for the connection
        self.settings = ChatSettings(**{"rate": 1000, **server.settings, **settings})
        ca_file = server.ca_file if trusting else None
        kind = kind_of(self.settings)
        self.network = kind.open(reactor, "net", self.settings, self, Trust(ca_file))
        self.rooms = [room.partition(" ")[::2] for room in rooms]
        for room, key in self.rooms:
            self.network.join(room, key or None)
        self.network.start()

    @property
    def nick(self):
        return self.network.nick

    def is_ours(self, network):
        return True

    def heard(self, message):
        self.messages.append(message)

    def connection_changed(self, network, trouble):
        self.changes.append((None, trouble and str(trouble)))

    def room_changed(self, network, room, trouble):
        self.changes.append((room, trouble and str(trouble)))

    async def ready(self):
        """Wait until it is signed in and in all its rooms."""
        places = [None, *(room for room, _ in self.rooms)]
        await until(
            lambda: all(dict(self.changes).get(place, "") is None for place in places),
            lambda: self.changes,
        )
        return self

    async def trouble(self, room, fragment=""):
        def find():
            found = (why for where, why in self.changes if where == room and why)
            return next((why for why in found if fragment in why), None)

        return await until(find, lambda: self.changes)

    async def hears(self, text):
        return await until(
            lambda: next((message for message in self.messages if message.text == text), None),
            lambda: self.messages,
        )

    async def say(self, target, text, id=None, **options):
        await self.network.say(target, Line(Line.of(text).spans, id=id), **options)
