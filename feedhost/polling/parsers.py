"""The pool of parsing processes, each driven by a thread that waits on its pipes."""

import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from queue import Empty, LifoQueue
from typing import Any

import msgspec
from twisted.internet.threads import deferToThreadPool
from twisted.python.threadpool import ThreadPool

from feedhost.polling.reading import Reading, Task, Unreadable
from feedhost.polling.worker import PARSE_SECONDS, receive, send

log = logging.getLogger(__name__)

# More would only wait for the database's one writer.
WORKERS = min(os.cpu_count() or 1, 3)
IDLE_SECONDS = 5
CROWDED_BYTES = 2_000_000  # less is parsed sooner than another process could start
PIPE_BYTES = 512 * 1024  # most documents then cross in one write
# A process keeps the memory that a large document took, so it is replaced after one.
LARGE_BYTES = 4_000_000

_decode = msgspec.msgpack.Decoder(Reading | Unreadable).decode


class _Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "feedhost.polling.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=PIPE_BYTES,
            process_group=0,  # out of reach of the terminal's Ctrl-C
        )

    def read(self, task: Task) -> Reading | Unreadable | None:
        """None if the process died."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            send(self._process.stdin, task)
        answer = receive(self._process.stdout)
        return _decode(answer) if answer else None

    def end(self) -> int:
        with suppress(BrokenPipeError), self._process as process:
            process.kill()
        return self._process.wait()


class Parsers:
    def __init__(self, reactor: Any) -> None:
        self._reactor = reactor
        self._idle: LifoQueue[_Worker] = LifoQueue()
        self._threads = ThreadPool(0, WORKERS, "parser")
        self._threads.start()
        self._idle_timer: Any = None
        self._waiting_bytes = 0
        self._crowded_at = float("-inf")  # when more than one process was last needed

    def warm_up(self) -> None:
        """Have one process ready, so that a document which is expected does not wait for it."""
        self._threads.callInThread(self._keep_one)
        self._end_when_idle()

    async def read(self, task: Task) -> Reading | Unreadable:
        self._waiting_bytes += len(task.body)
        if self._waiting_bytes > CROWDED_BYTES:
            self._crowded_at = time.monotonic()
        self._threads.max = WORKERS if self._is_crowded else 1
        try:
            return await deferToThreadPool(self._reactor, self._threads, self._read, task)
        finally:
            self._waiting_bytes -= len(task.body)
            self._end_when_idle()

    def close(self) -> None:
        if self._idle_timer and self._idle_timer.active():
            self._idle_timer.cancel()
        self._threads.stop()
        self._end_idle()

    @property
    def _is_crowded(self) -> bool:
        return time.monotonic() - self._crowded_at < IDLE_SECONDS

    def _read(self, task: Task) -> Reading | Unreadable:
        # An idle process may have been killed, so one death does not condemn the document.
        for start in (self._take, _Worker):
            worker = start()
            if result := worker.read(task):
                if len(task.body) > LARGE_BYTES:
                    worker.end()
                else:
                    self._idle.put(worker)
                return result
            status = worker.end()
            if status == -signal.SIGALRM:
                return Unreadable(f"reading it took over {PARSE_SECONDS} seconds")
            log.warning("a parsing process ended with status %d; starting another", status)
        return Unreadable("the parser crashed on it")

    def _take(self) -> _Worker:
        try:
            return self._idle.get_nowait()
        except Empty:
            return _Worker()

    def _keep_one(self) -> None:
        worker = self._take()
        if not self._is_crowded:
            self._end_idle()
        self._idle.put(worker)

    def _end_when_idle(self) -> None:
        if self._idle_timer and self._idle_timer.active():
            self._idle_timer.reset(IDLE_SECONDS)
        else:
            self._idle_timer = self._reactor.callLater(IDLE_SECONDS, self._end_idle)

    def _end_idle(self) -> None:
        with suppress(Empty):
            while True:
                self._idle.get_nowait().end()
