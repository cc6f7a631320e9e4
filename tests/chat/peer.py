"""An IRC session with a clock that the test turns."""

from feedhost.chat.irc.session import IrcSession
from feedhost.chat.network import Line
from feedhost.chat.pacing import Outgoing
from feedhost.chat.session import Write
from feedhost.config.settings import ChatSettings


class Peer:
    """Plays the server."""

    def __init__(self, caps="", rooms=("#a", "#b"), welcome=True, **options):
        self.now = 1000.0
        self.events = []
        settings = ChatSettings(url="irc://irc.test", nick="bot", **options)
        self.session = IrcSession("net", settings, lambda: self.now)
        for room in rooms:
            self.session.join(room, None)
        self.tell(f"CAP * LS :{caps}", f"CAP * ACK :{caps}")
        if welcome:
            self.tell(":s 001 bot :Hello", *(f":bot!u@h JOIN {room}" for room in rooms))

    def tell(self, *lines):
        """Returns what the session wrote in answer."""
        events = self.session.poll()
        for line in lines:
            self.session.receive(line if isinstance(line, bytes) else line.encode())
            events += self.session.poll()
        self.events += events
        return [event.data.decode().rstrip() for event in events if isinstance(event, Write)]

    @property
    def written(self):
        return [event.data.decode().rstrip() for event in self.all(Write)]

    def wake(self):
        assert self.session.wake_at > self.now
        self.now = self.session.wake_at
        return self.tell()

    def queue(self, target, text, reply=False):
        self.session.say(Outgoing(target, Line.of(text), reply))

    def all(self, kind):
        return [event for event in self.events if isinstance(event, kind)]
