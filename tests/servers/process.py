"""What every real test server needs: a free port, a process, and waiting without sleeping."""

import os
import random
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"


def require(program):
    """The path of a server's program. A missing one skips the test, or fails it in CI."""
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    if path is None:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{program} is not installed")
    return path


_worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % 16
_ports = cycle(random.SystemRandom().sample(range(10_000 + _worker, 32_000, 16), 1300))


def free_port():
    """Below the ports that connections take, and not one that another test worker may choose."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port := next(_ports)))
            return port


def wait_for(condition, what, timeout=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"timed out waiting for {what() if callable(what) else what}")
        time.sleep(0.02)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class ServerProcess:
    """A server in the foreground, which can be stopped and started again on the same port."""

    def __init__(self, command, port, log):
        self.command = [str(word) for word in command]
        self.port = port
        self.log = log
        self.process = None

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log.parent
            )
        if self.port:
            wait_for(
                lambda: self.process.poll() is not None or is_listening(self.port), self.command[0]
            )
        assert self.process.poll() is None, self.log.read_text(errors="replace")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()
