"""Runs feedhost in a fork of a process that has done its imports, which are most of a start."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import wait
from subprocess import CompletedProcess, TimeoutExpired
from threading import Lock

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        *("feedhost.cli", "feedhost.service.daemon", "feedhost.actions.plugins"),
        *("feedhost.net.http", "feedhost.updates.server", "feedhost.chat.irc.network"),
        *("sqlalchemy.dialects.sqlite", "sqlalchemy.dialects.postgresql", "psycopg"),
        *("twisted.web.server", "twisted.internet.asyncioreactor", "jinja2", "werkzeug"),
        __name__,
    ]
)
_looking = Lock()  # an exit status can be read only once, and each start looks for them all


class Forked:
    """As much of a `subprocess.Popen` with three text pipes as the tests use."""

    def __init__(self, command, environment):
        self.args = list(map(str, command))
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = (
            _forks.Pipe(duplex=False) for _ in range(3)
        )
        theirs = their_in, their_out, their_err
        self._process = _forks.Process(target=_main, args=(self.args, dict(environment), theirs))
        with _looking:
            self._process.start()
        self.pid = self._process.pid
        self.stdin, self.stdout, self.stderr = (
            os.fdopen(os.dup(end.fileno()), mode)
            for end, mode in ((our_in, "w"), (our_out, "r"), (our_err, "r"))
        )
        for end in (*theirs, our_in, our_out, our_err):
            end.close()

    def poll(self):
        with _looking:
            return self._process.exitcode

    def wait(self, timeout=None):
        wait([self._process.sentinel], timeout)
        if self.poll() is None:
            raise TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def run(self, text, timeout):
        with ThreadPoolExecutor() as threads, self.stdout, self.stderr:
            output = [threads.submit(each.read) for each in (self.stdout, self.stderr)]
            try:
                with suppress(BrokenPipeError), self.stdin:
                    self.stdin.write(text or "")
                status = self.wait(timeout)
            finally:
                self.kill()
            return CompletedProcess(self.args, status, *(each.result() for each in output))


def _main(command, environment, pipes):
    from feedhost.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for number, pipe in enumerate(pipes):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), command
    sys.stdin.buffer.raw.name = "<stdin>"
    main()
