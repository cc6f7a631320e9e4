"""What every row starts from: daemons, an IRC server, web servers, a bystander and a busy room."""

import os
import re
import subprocess
import tempfile
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.measure import cpu_seconds
from benchmarks.stalls import bystander
from benchmarks.stalls.bystander import PATIENCE, Bystander, Transcript, delay
from benchmarks.stalls.feeds import Feed
from benchmarks.stalls.table import Over
from tests.e2e.harness import Daemon, toml
from tests.servers.irc import Ngircd
from tests.servers.web import WebServer

BUSY = "#busy"
SET_UP_SECONDS = 60
# Past this the row has failed, and the machine is spared the rest.
KILL_AT_MEGABYTES = 1000
# Fewer than the 50 replies that may wait on an IRC network.
COMMANDS_AT_ONCE = 25


class Failed(Exception):
    """The scenario could not be brought about."""


class Memory:
    def __init__(self):
        self.pss = self.rss = 0
        self._known = set()

    def sample(self, processes):
        # Until it execs, a child shows its parent's memory, so it counts from its second sample.
        sizes = []
        for process in self._known & {*processes}:
            with suppress(psutil.Error):
                sizes.append(process.memory_full_info())
        self._known = {*processes}
        self.pss = max(self.pss, sum(size.pss for size in sizes) / 1e6)
        self.rss = max([self.rss, *(size.rss / 1e6 for size in sizes)])


class Setting(ExitStack):
    """`operator` is in `rooms`, and `heard` has what the bot said there.

    Neither the IRC server nor the bot paces lines, and both people are owners, whose commands are
    not limited. Feeds are fetched every `interval`, but those given to `follow` every second.
    """

    def __init__(self, bench, rooms=(BUSY,), interval="1h", database=None, daemons=1):
        super().__init__()
        self.program, self.rooms = bench.program, rooms
        self.folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        self.homes = [self.folder / f"home{number}" for number in range(daemons)]
        self.daemons, self.troubles, self.memory = [], [], Memory()
        self._given_up = False
        fetch = {"interval": interval, "min_interval": "1s", "allow_private": ["127.0.0.0/8"]}
        self._config = {"database": database, "web": {"listen": ""}, "fetch": fetch}

    def __enter__(self):
        try:
            self._set_up()
        except BaseException:
            self.close()
            raise
        return self

    def _set_up(self):
        self.irc = self.enter_context(Ngircd())
        self.web = self.host("127.0.0.1")
        self.bystander = Bystander(self.irc.user("bystander"), self.host("127.0.0.2"), self.until)
        self.operator = self.irc.user("operator")
        self.heard = Transcript(self.operator)
        for room in self.rooms:
            self.operator.send(f"JOIN {room}")
        self.operator.sync()
        network = self.irc.settings | {
            "rooms": [bystander.ROOM, *self.rooms],
            "owners": ["mask:bystander!*@*", "mask:operator!*@*"],
            "rate": 100_000,
        }
        for home in self.homes:
            home.mkdir()
            (home / "feedhost.toml").write_text(toml(self._config | {"chat": {"net": network}}))
        self.callback(self._kill)
        self.follow(self.bystander.url, "calm", bystander.ROOM)

    def host(self, address):
        return self.enter_context(WebServer(address))

    def command(self, *arguments):
        words = [self.program, "--home", self.homes[0], *arguments]
        result = subprocess.run(words, capture_output=True, text=True, timeout=SET_UP_SECONDS)
        if result.returncode:
            raise Failed(f"`{arguments[0]}` failed: {result.stderr[-300:]}")
        return result.stdout

    def follow(self, url, name, room=BUSY):
        self.command("add", url, "--name", name, "--to", f"net/{room}")
        self.command("set", name, "interval", "1s", "--room", f"net/{room}")

    def followed_feed(self, name):
        feed = Feed(self.web, name)
        self.follow(feed.url, name, self.rooms[0])
        return feed

    def import_feeds(self, feeds, room=BUSY):
        (self.folder / "list").write_text("".join(f"{feed.url}\n" for feed in feeds))
        self.command("import", self.folder / "list", "--to", f"net/{room}")

    def start(self, seconds=SET_UP_SECONDS):
        """Returns when the bot is in every room, and the bystander has had a line."""
        heard = self.bystander.heard
        lines = len(heard.rooms[bystander.ROOM])
        for home in self.homes:
            self.daemons.append(Daemon([self.program, "--home", home, "run"], os.environ))
            self.need(lambda: "is running on" in "".join(self.daemons[-1].log), "a start", seconds)
        present = self.operator.present
        self.need(lambda: all("feedhost" in present(room) for room in self.rooms), "joins", seconds)
        self.need(lambda: heard.first(bystander.ROOM, "calm #", lines), "a first line", seconds)

    def stop(self):
        """The seconds from SIGTERM to the end of every daemon."""
        for daemon in self.daemons:
            daemon.process.terminate()
        took = self.until(lambda: all(d.process.poll() is not None for d in self.daemons), PATIENCE)
        self._kill()
        return took

    def until(self, condition, seconds):
        """The seconds that it took to come true, or an `Over`."""
        started = time.monotonic()
        while not condition():
            if self._given_up or time.monotonic() - started > seconds:
                return Over(time.monotonic() - started)
            time.sleep(0.01)
        return time.monotonic() - started

    def need(self, condition, what, seconds=SET_UP_SECONDS):
        if isinstance(waited := self.until(condition, seconds), Over):
            log = [line for daemon in self.daemons for line in daemon.log[-2:]]
            raise Failed(f"waited over {waited:.0f} s for {what}; {self.troubles or log}")

    def wait(self, seconds):
        self.until(lambda: False, seconds)

    def say(self, command, room=BUSY):
        """Returns how many lines the room had before."""
        before = len(self.heard.rooms[room])
        self.operator.send(f"PRIVMSG {room} :!{command}")
        return before

    def ask(self, commands, expected=""):
        """Give each room in a dict its command, and return their answers."""
        answers, rooms = [], list(commands)
        for at in range(0, len(rooms), COMMANDS_AT_ONCE):
            starts = {r: self.say(commands[r], r) for r in rooms[at : at + COMMANDS_AT_ONCE]}
            for room, start in starts.items():
                lines = self.heard.rooms[room]
                self.need(lambda lines=lines, start=start: lines[start:], f"`{commands[room]}`")
                answers.append(answer := lines[start][1])
                if not re.search(expected, answer):
                    raise Failed(f"`{commands[room]}` was answered: {answer}")
        return answers

    def answer_time(self, command, expected):
        asked, start = time.monotonic(), self.say(command)
        self.until(lambda: self.heard.first(BUSY, expected, start), PATIENCE)
        return delay(asked, self.heard.first(BUSY, expected, start))

    def measuring(self):
        """While this is open, the bystander takes its times and memory is sampled."""
        stack, done = ExitStack(), threading.Event()
        sampling = threading.Thread(target=self._sample, args=(done,), daemon=True)
        sampling.start()
        stack.callback(sampling.join)
        stack.callback(done.set)
        stack.enter_context(self.bystander.measuring())
        return stack

    def cpu(self):
        return sum(cpu_seconds(daemon.process.pid) for daemon in self.daemons)

    def processes(self):
        """Each daemon, and then its descendants."""
        found = []
        for daemon in self.daemons:
            if daemon.process.poll() is None:
                with suppress(psutil.Error):
                    parent = psutil.Process(daemon.process.pid)
                    found += [parent, *parent.children(recursive=True)]
        return found

    def _sample(self, done):
        while not done.wait(0.05) and not self._given_up:
            self.memory.sample(self.processes())
            if self.memory.pss > KILL_AT_MEGABYTES:
                self._give_up(f"killed at {KILL_AT_MEGABYTES:,} MB")
            elif any(daemon.process.poll() is not None for daemon in self.daemons):
                self._give_up("a daemon ended by itself")

    def _give_up(self, why):
        self.troubles.append(why)
        self._given_up = True
        self._kill()

    def _kill(self):
        for process in self.processes():
            with suppress(psutil.Error):
                process.kill()
        daemons, self.daemons = self.daemons, []
        for daemon in daemons:
            daemon.kill()
            if any("Traceback" in line for line in daemon.log):
                self.troubles.append("the log has a traceback")
