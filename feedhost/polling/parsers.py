"""The processes that parse and sanitise, each driven by a thread that waits on its pipes."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty, LifoQueue
from typing import Any

import msgspec
from twisted.internet.defer import Deferred
from twisted.internet.interfaces import IDelayedCall
from twisted.python.failure import Failure
from twisted.python.threadpool import ThreadPool

from feedhost.model import Item
from feedhost.net.exchange import Body
from feedhost.polling.parsed_feed import ParsedFeed, Task, Unreadable
from feedhost.polling.parser_turns import MOST_WORKERS, STUCK_SECONDS, ParserTurns
from feedhost.polling.worker import PARSE_SECONDS, SANITISE, Job, receive, send, send_pieces
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor

log = logging.getLogger(__name__)

# More would only wait for the database's one writer.
WORKERS = min(os.cpu_count() or 1, 3)
IDLE_SECONDS = 5
PIPE_BYTES = 512 * 1024  # most documents then cross in one write
# A process keeps the memory that a large document took, so it is replaced after one.
LARGE_BYTES = 4_000_000

_decode_feed = msgspec.msgpack.Decoder(ParsedFeed | Unreadable).decode
_decode_html = msgspec.msgpack.Decoder(list[str]).decode

_Result = ParsedFeed | Unreadable | list[str]


class WorkerFailed(FeedhostError):
    pass


class _Items:
    """Sent as a `Body` is, but never kept on disk."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._data = msgspec.msgpack.encode(items)
        self.size = len(self._data)

    def pieces(self) -> list[bytes]:
        return [self._data]


@dataclass(frozen=True, eq=False)
class _Document:
    task: Job
    body: Body | _Items
    parsed: Deferred[Any]


class _Worker:
    def __init__(self, first: Job | None = None) -> None:
        purpose = [SANITISE] if first == SANITISE else []
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "feedhost.polling.worker", *purpose],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pipesize=PIPE_BYTES,
            process_group=0,  # out of reach of the terminal's Ctrl-C
        )

    def read(self, task: Job, body: Body | _Items) -> _Result | None:
        """None if the process died."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError):
            send(self._process.stdin, task)
            send_pieces(self._process.stdin, body.size, body.pieces())
        answer = receive(self._process.stdout)
        if body.size > LARGE_BYTES:
            self.kill()  # before the answer is unpacked, which takes memory too
        decode = _decode_html if task == SANITISE else _decode_feed
        return decode(answer) if answer else None

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> int:
        with suppress(BrokenPipeError), self._process as process:
            process.kill()
        return self._process.wait()


class Parsers:
    def __init__(self, reactor: Reactor) -> None:
        self._reactor = reactor
        self._turns = ParserTurns[_Document](reactor.seconds, WORKERS)
        self._idle: LifoQueue[_Worker] = LifoQueue()
        self._busy: set[_Worker] = set()
        self._closed = False
        self._threads = ThreadPool(0, MOST_WORKERS + 1, "parser")
        self._threads.start()
        self._idle_timer: IDelayedCall | None = None
        self._stuck_timer: IDelayedCall | None = None

    def warm_up(self) -> None:
        """Have one process ready, so that a document which is expected does not wait for it."""
        if not self._busy:
            self._threads.callInThread(self._keep_one)
            self._end_when_idle()

    async def read(self, task: Task, body: Body) -> ParsedFeed | Unreadable:
        # A feed that has been read before may have news, and an import has none.
        parsed: ParsedFeed | Unreadable = await self._run(task, body, first=bool(task.listed))
        return parsed

    async def sanitise(self, items: Sequence[Item]) -> list[str]:
        """`bodies_html` of one part of many, for which all the usual processes are started."""
        self._turns.expect_crowd()
        result: list[str] | Unreadable = await self._run(SANITISE, _Items(items), first=True)
        if isinstance(result, Unreadable):
            raise WorkerFailed(result.reason)
        return result

    async def _run(self, task: Job, body: Body | _Items, first: bool) -> Any:
        document = _Document(task, body, Deferred())
        self._turns.add(document, first)
        try:
            self._start_threads()
            return await document.parsed
        finally:
            self._turns.withdraw(document)
            self._end_when_idle()

    def close(self) -> None:
        self._closed = True
        for timer in (self._idle_timer, self._stuck_timer):
            if timer and timer.active():
                timer.cancel()
        for worker in list(self._busy):
            worker.kill()
        self._threads.stop()
        self._end_idle()

    def _start_threads(self) -> None:
        while document := self._turns.take():
            self._threads.callInThread(self._serve, document)
        looking = self._stuck_timer and self._stuck_timer.active()
        if self._turns.has_waiting and not (looking or self._closed):
            self._stuck_timer = self._reactor.callLater(STUCK_SECONDS / 4, self._start_threads)

    def _serve(self, document: _Document | None) -> None:
        while document and not self._closed:
            self._parse(document)
            document = self._turns.take()

    def _parse(self, document: _Document) -> None:
        result: _Result | Failure
        try:
            result = self._read(document.task, document.body)
        except Exception:
            result = Failure()
        self._turns.finish(document)
        self._reactor.callFromThread(document.parsed.callback, result)

    def _read(self, task: Job, body: Body | _Items) -> _Result:
        # An idle process may have been killed, so one death does not condemn the document.
        for start in (self._take, _Worker):
            self._busy.add(worker := start(task))
            result = None if self._closed else worker.read(task, body)
            self._busy.remove(worker)
            if result and body.size <= LARGE_BYTES:
                self._idle.put(worker)
                return result
            status = worker.end()
            if result or self._closed:
                return result or Unreadable(Problem("polling.stopping"))
            if status == -signal.SIGALRM:
                return Unreadable(Problem("polling.parse_too_slow", {"seconds": PARSE_SECONDS}))
            log.warning("a parsing process ended with status %d; starting another", status)
        return Unreadable(Problem("polling.parser_crashed"))

    def _take(self, task: Job | None = None) -> _Worker:
        try:
            return self._idle.get_nowait()
        except Empty:
            return _Worker(task)

    def _keep_one(self) -> None:
        worker = self._take()
        if not self._turns.is_crowded:
            self._end_idle()
        self._idle.put(worker)

    def _end_when_idle(self) -> None:
        if self._idle_timer and self._idle_timer.active():
            self._idle_timer.reset(IDLE_SECONDS)
        elif not self._closed:
            self._idle_timer = self._reactor.callLater(IDLE_SECONDS, self._end_idle)

    def _end_idle(self) -> None:
        with suppress(Empty):
            while True:
                self._idle.get_nowait().end()
