"""Each fault, on each real server: every item reaches its rooms, and is repeated only in doubt.

Starting a server costs more than a fault does, so one test takes a server through all of them.
"""

import random
import signal
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from tests.e2e.harness import Blog
from tests.e2e.rooms import BOT
from tests.servers.irc import Hybrid, Inspircd, Ngircd, Znc
from tests.servers.process import wait_for
from tests.servers.relay import Relay
from tests.servers.xmpp import Ejabberd, Prosody, XmppServer

SERVERS = {
    "ngircd": Ngircd,
    "inspircd": lambda certificates: Inspircd(certificates, services=False),
    "hybrid": Hybrid,
    "znc": Znc,
    "prosody": Prosody,
    "ejabberd": Ejabberd,
}
FROZEN_SECONDS = 40  # longer than the bot waits for the answer to a ping


class Scene:
    """Two rooms that follow a blog each, and Alice, who is in both and is their operator."""

    def __init__(self, fh, web, server, relay):
        self.fh, self.web, self.server, self.relay = fh, web, server, relay
        self.rooms = {server.room(name): Blog(web, f"/{name}") for name in ("one", "two")}
        self.alice = server.user("alice")
        self.chance = random.Random(13)
        self.has_history = isinstance(server, XmppServer) or type(server) is Inspircd
        chat = server.settings_through(relay) | {"rooms": list(self.rooms), "rate": 1000}
        fh.configure(
            ca_file=server.ca_file,
            chat={"net": chat},
            fetch={"allow_private": ["127.0.0.1/32"], "interval": "1s"},
            announce={"burst": 0, "template": "$title"},
        )
        for room, blog in self.rooms.items():
            self.alice.join(room)
            if type(server) is Inspircd:
                self.alice.mode(room, "+H 20:1h")
            fh("add", blog.url, "--to", f"net/{room}")
        self.daemon = fh.start()

    def titles(self, room):
        return [post["title"] for post in self.rooms[room].posts[1:]]

    def publish(self, count):
        for blog in self.rooms.values():
            blog.publish(*(f"item {len(blog.posts) + number}" for number in range(count)))

    def publish_and_wait_for_a_line(self, count):
        heard = len(self.alice.heard)
        self.publish(count)
        wait_for(lambda: len(self.alice.heard) > heard, lambda: f"a line: {self.daemon.log}")

    def repeats(self, room):
        return sum(count - 1 for count in Counter(self.alice.texts(room)).values())

    @contextmanager
    def fault(self, name, doubts=0, in_order=True):
        """`doubts`: how often a room's line may have been sent, but not known to be."""
        before = {room: self.repeats(room) for room in self.rooms}
        earlier = len(self.titles(next(iter(self.rooms))))
        yield

        def missing():
            return [set(self.titles(room)) - set(self.alice.texts(room)) for room in self.rooms]

        self.publish(1)  # any repeat comes before this
        wait_for(lambda: not any(missing()), lambda: f"{missing()}: {self.daemon.log}", 120)
        repeats = [self.repeats(room) - before[room] for room in self.rooms]
        print(f"{type(self.server).__name__}, {name}; none lost, {sum(repeats)} repeated")
        assert max(repeats) <= (0 if self.has_history else doubts), name
        for room in self.rooms if in_order else ():
            heard = list(dict.fromkeys(self.alice.texts(room)))
            assert heard[earlier:] == self.titles(room)[earlier:], name

    def burst(self, lines):
        with self.fault(f"a burst of {lines}"):
            self.publish(lines)

    def mute(self):
        room, _ = self.rooms
        with self.fault("muted and unmuted", in_order=False):  # a refused line holds up no other
            heard = self.alice.texts(room)
            self.alice.moderate(room)
            self.publish(2)
            wait_for(lambda: " refused (" in self.fh("status"), "the refusal to show")
            assert self.alice.texts(room) == heard
            self.alice.unmoderate(room)

    def kick(self, times):
        room, _ = self.rooms
        with self.fault(f"kicks: {times}"):
            for _ in range(times):
                self.alice.wait_to_see(room, BOT)
                self.publish_and_wait_for_a_line(12)
                self.alice.kick(room, BOT)

    def cut(self, times):
        with self.fault(f"cut connections: {times}", doubts=times):
            for _ in range(times):
                self.publish_and_wait_for_a_line(30)
                self.relay.cut()

    def kill(self, times):
        with self.fault(f"kills: {times}", doubts=times + 1):
            self.publish_and_wait_for_a_line(30)
            for _ in range(times):
                self.daemon.kill()
                self.alice.sync()
                self.publish(12)
                self._run_briefly()
            self.daemon.kill()
            self.daemon = self.fh.start()

    def _run_briefly(self):
        """Kill it in start-up, in a poll, or among the lines being sent."""
        lines, polls, most = self.chance.choice([(0, 0, 0.6), (0, 1, 0.05), *[(1, 0, 0.04)] * 2])
        heard, fetched = len(self.alice.heard) + lines, len(self.web.requests) + polls
        self.daemon = self.fh.start(wait=False)
        wait_for(
            lambda: len(self.alice.heard) >= heard and len(self.web.requests) >= fetched,
            lambda: f"the daemon to get going: {self.daemon.log}",
        )
        killer = threading.Timer(self.chance.uniform(0, most), self.daemon.process.kill)
        killer.start()
        killer.join()

    def freeze(self):
        server = self.server.processes[0].process
        with self.fault(f"frozen for {FROZEN_SECONDS} seconds"):
            server.send_signal(signal.SIGSTOP)
            self.publish(3)
            thaw = threading.Timer(FROZEN_SECONDS, server.send_signal, [signal.SIGCONT])
            thaw.start()
            thaw.join()


@pytest.mark.parametrize("kind", SERVERS)
def test_soak_no_fault_loses_an_item(fh, certificates, web, soak, kind):
    with SERVERS[kind](certificates) as server, Relay(server.bot_port) as relay:
        scene = Scene(fh, web, server, relay)
        scene.burst(300 if soak else 20)
        scene.mute()
        scene.kick(5 if soak else 1)
        scene.cut(8 if soak else 1)
        scene.kill(25 if soak else 1)
        if soak:
            scene.freeze()
