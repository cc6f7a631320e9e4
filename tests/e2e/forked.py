"""Runs a command in a fork of a process that has done its imports, which are most of its time."""

import multiprocessing
import os
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess, TimeoutExpired

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [
        *("feedhost.cli", "feedhost.service.wiring", "feedhost.actions.plugins"),
        *("feedhost.actions.status", "feedhost.actions.lists", "feedhost.actions.subscribing"),
        *("feedhost.net.http", "feedhost.updates.server", "sqlalchemy.dialects.sqlite"),
        *("sqlalchemy.dialects.postgresql", "psycopg", "twisted.internet.epollreactor"),
    ]
)


def run_forked(command, environment, text, timeout):
    with tempfile.TemporaryDirectory(prefix="feedhost-command-") as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_text(text or "")
        process = _forks.Process(target=_main, args=(command, dict(environment), streams))
        process.start()
        process.join(timeout)
        if process.exitcode is None:
            process.kill()
            raise TimeoutExpired(command, timeout)
        return CompletedProcess(command, process.exitcode, *map(Path.read_text, streams[1:]))


def _main(command, environment, streams):
    from feedhost.cli import main

    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin, sys.argv = os.fdopen(0, closefd=False), command
    main()
