"""A room with the daemon in it, of one shape on the console, IRC and XMPP."""

from contextlib import contextmanager

from tests.servers.irc import Inspircd, Ngircd
from tests.servers.process import wait_for
from tests.servers.xmpp import Prosody

BOT = "feedhost"


@contextmanager
def chat_server(kind, certificates):
    if kind == "console":
        yield None
        return
    with {"ngircd": Ngircd, "inspircd": Inspircd, "prosody": Prosody}[kind](certificates) as server:
        yield server


class Room:
    """Alice is its operator and the bot's owner."""

    def __init__(self, fh, server, name="news", **chat):
        self.fh, self.server = fh, server
        self.prefix = "!" if server else ""
        fh.configure(fetch={"allow_private": ["127.0.0.1/32"]})
        if server:
            self.name = server.room(name)
            self.full_name = f"net/{self.name}"
            self.enter()
            owner = self.alice.address if isinstance(server, Prosody) else "mask:alice!*@*"
            settings = server.settings | {"rooms": [self.name], "owners": [owner], "rate": 1000}
            fh.configure(ca_file=server.ca_file, chat={"net": settings | chat})
        else:
            self.full_name = "console"

    def enter(self):
        self.alice = self.server.user("alice")
        self.alice.join(self.name)

    def start(self):
        self.daemon = self.fh.start()
        if self.server:
            self.daemon.wait_for_log(f"{self.full_name}: joined")
        if isinstance(self.server, Prosody):
            self.alice.op(self.name, BOT)  # only moderators see the real JID of an owner
        return self

    @property
    def lines(self):
        if not self.server:
            return list(self.daemon.lines)
        return [
            each.text
            for each in list(self.alice.heard)
            if each.target == self.name and each.sender.startswith(BOT)
        ]

    def say(self, text):
        self.alice.say(self.name, text) if self.server else self.daemon.type(text)

    def ask(self, command, lines=1):
        """Give a command, and return the lines that follow, joined."""
        start = len(self.lines)
        self.say(self.prefix + command)
        return "\n".join(self.next_lines(start, lines))

    def next_lines(self, start, count):
        wait_for(
            lambda: len(self.lines) >= start + count, lambda: f"{count} of {self.lines[start:]}"
        )
        return self.lines[start : start + count]

    def wait_to_hear(self, fragment):
        def found():
            return [line for line in self.lines if fragment in line]

        return wait_for(found, lambda: f"{fragment!r} among {self.lines}; {self.daemon.log}")[0]
