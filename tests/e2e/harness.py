"""Drives the installed command as an operator would."""

import json
import os
import signal
import subprocess
import sys
import threading
from email.utils import formatdate
from pathlib import Path
from xml.sax.saxutils import escape

from tests.e2e.forked import Forked
from tests.servers.process import wait_for

PROGRAM = Path(sys.executable).with_name("feedhost")
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "SSL_")


def toml(table, path=()):
    plain = {key: value for key, value in table.items() if not isinstance(value, dict)}
    lines = [f"[{'.'.join(path)}]"] if path else []
    lines += [f"{key} = {json.dumps(value)}" for key, value in plain.items() if value is not None]
    lines += [toml(table[key], (*path, key)) for key in table if key not in plain]
    return "\n".join(lines) + "\n"


class Feedhost:
    """One home. `fh("add", url)` runs a command in it and returns its output.

    With `forks`, commands skip their start-up, unless that may depend on what a test changed.
    """

    def __init__(self, home, forks=True):
        self.forks = forks
        self.home = home
        self.config = {"web": {"listen": ""}}
        self.daemons = []
        self.environment = os.environ | {"FEEDHOST_HOME": str(home)}
        self._usual = dict(self.environment)
        home.mkdir()
        self.configure()

    def configure(self, **sections):
        """Merge settings into feedhost.toml, such as `fetch={"interval": "1s"}`."""
        for key, value in sections.items():
            merging = isinstance(value, dict)
            self.config[key] = self.config.get(key, {}) | value if merging else value
        (self.home / "feedhost.toml").write_text(toml(self.config))

    @property
    def _may_fork(self):
        changed = {name for name, _ in self.environment.items() ^ self._usual.items()}
        return self.forks and not any(name.startswith(_READ_AT_START) for name in changed)

    def attempt(self, *arguments, **options):
        command = [str(PROGRAM), *map(str, arguments)]
        if self._may_fork and options.keys() <= {"input"}:
            return Forked(command, self.environment).run(options.get("input"), 120)
        return subprocess.run(
            command,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=120,
            **options,
        )

    def __call__(self, *arguments, **options):
        result = self.attempt(*arguments, **options)
        assert result.returncode == 0, result.stderr
        assert "Traceback" not in result.stderr, result.stderr
        return result.stdout

    def fails(self, *arguments, **options):
        """Run a command that must be refused, and return its error."""
        result = self.attempt(*arguments, **options)
        assert result.returncode != 0, result.stdout
        assert "Traceback" not in result.stderr, result.stderr
        return result.stderr

    def json(self, *arguments):
        return [json.loads(line) for line in self(*arguments, "--json").split("\n") if line]

    def start(self, *arguments, wait=True):
        daemon = Daemon([PROGRAM, "run", *arguments], self.environment, self._may_fork)
        self.daemons.append(daemon)
        if wait:
            daemon.wait_for_log("is running on")
        return daemon

    def wait_until_all_is_said(self):
        def drained():
            return not any(room["waiting"] for room in self.json("status")[0]["rooms"])

        wait_for(drained, lambda: f"an empty outbox: {self('status')}")

    def close(self):
        for daemon in self.daemons:
            daemon.kill()
        for daemon in self.daemons:
            assert not any("Traceback" in line for line in daemon.log), "\n".join(daemon.log)


class Daemon:
    """A running `feedhost run`. `lines` is its console room, and `log` its standard error."""

    def __init__(self, command, environment, forked=False):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        if forked:
            self.process = Forked(command, environment)
        else:
            self.process = subprocess.Popen(command, env=environment, text=True, **pipes)
        self.lines, self.log = [], []
        self._readers = [
            threading.Thread(target=self._collect, args=pair, daemon=True)
            for pair in ((self.process.stdout, self.lines), (self.process.stderr, self.log))
        ]
        for reader in self._readers:
            reader.start()

    def _collect(self, stream, lines):
        with stream:
            for line in stream:
                lines.append(line.rstrip("\n"))

    def type(self, text):
        self.process.stdin.write(text + "\n")
        self.process.stdin.flush()

    def ask(self, text):
        """Type a command at the console, and return the next line."""
        start = len(self.lines)
        self.type(text)
        return self.wait_for_line("", start)

    def wait_for_line(self, fragment, start=0):
        return self._wait(self.lines, fragment, start)

    def wait_for_log(self, fragment, start=0):
        return self._wait(self.log, fragment, start)

    def _wait(self, lines, fragment, start):
        def found():
            alive = any(reader.is_alive() for reader in self._readers)
            matches = [line for line in lines[start:] if fragment in line]
            assert matches or alive, f"the daemon ended: {self.log}"
            return matches

        return wait_for(found, lambda: f"{fragment!r} in {self.lines} or {self.log}")[0]

    def reload(self):
        self.process.send_signal(signal.SIGHUP)

    def stop(self):
        """SIGTERM; returns the exit status."""
        self.process.terminate()
        return self._ended()

    def kill(self):
        self.process.kill()
        self._ended()

    def _ended(self):
        status = self.process.wait(60)
        for reader in self._readers:
            reader.join(60)
        self.process.stdin.close()
        return status


class Blog:
    """A feed on a test web server, to which a test can publish."""

    def __init__(self, web, path="/feed.xml", title="Town news", posts=("First post",)):
        self.web, self.path, self.title = web, path, title
        self.url = web.url(path)
        self.posts = []
        self.publish(*posts)

    def publish(self, *titles, text="Some text.", link=None):
        for title in titles:
            number = len(self.posts) + 1
            own_link = link or f"https://town.example{self.path}/{number}"
            self.posts.append({"number": number, "title": title, "text": text, "link": own_link})
        self.save()

    def save(self):
        self.web.serve(self.path, self.xml(), headers={"Content-Type": "application/rss+xml"})

    def xml(self):
        items = "".join(
            f"<item><guid isPermaLink='false'>{self.path}-{post['number']}</guid>"
            f"<title>{escape(post['title'])}</title><link>{escape(post['link'])}</link>"
            f"<pubDate>{formatdate(1_790_000_000 + post['number'] * 60, usegmt=True)}</pubDate>"
            f"<description>{escape(post['text'])}</description></item>"
            for post in reversed(self.posts)
        )
        return f"<rss version='2.0'><channel><title>{self.title}</title>{items}</channel></rss>"
