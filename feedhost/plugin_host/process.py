"""One child process: its calls and their deadlines, its output, and its end."""

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any, Literal, Protocol, Self

import msgspec
from msgspec import Struct, field
from twisted.internet.defer import Deferred
from twisted.internet.error import ProcessExitedAlready
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.protocol import ProcessProtocol
from twisted.python.failure import Failure

from feedhost.observers import Observers
from feedhost.plugin_host import throttle
from feedhost.plugin_host.launch import Launch
from feedhost.plugin_host.package import Package
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.sdk.child import FROM_HOST, LIFELINE, TO_HOST
from feedhost.store.engine.database import StoreError

_DESCRIPTORS = {0: "w", 1: "r", 2: "r", FROM_HOST: "w", TO_HOST: "r", LIFELINE: "w"}
_OVERDUE = {
    "load": "plugin_host.import_overdue",
    "check": "plugin_host.self_check_overdue",
    "stop": "plugin_host.stop_overdue",
}


class PluginFailed(FeedhostError):
    """A call came to nothing. The problem may be shown to whoever asked."""

    retry_after: float | None = None
    refused = False  # by a chat server

    def retrying_after(self, seconds: float | None, refused: bool = False) -> Self:
        self.retry_after, self.refused = seconds, refused
        return self


class PluginDeclined(PluginFailed):
    """The plugin raised `PluginError`."""


class Fault(Exception):
    """A plugin's bug, hang or death. The problem is for its owners only."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def problem_of(error: BaseException) -> Problem:
    if isinstance(error, FeedhostError | Fault):
        return error.problem
    return Problem.quoting(str(error))


class Broken(Fault):
    """A hang or death that ends the process. Its supervisor has been told."""


class Packet(Struct, frozen=True):
    """A request from the child, or its answer to one of ours."""

    id: int
    request: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict, name="with")
    call: int | None = None  # the call that a request is part of
    value: Any = None
    error: str | None = None
    fault: Literal["bug", "fatal"] | None = None
    retry_after: float | None = None
    refused: bool = False


class Running(Struct, frozen=True):
    kind: str
    result: Deferred[Any]
    timeout: IDelayedCall | None  # None for a long-running hook
    trusted: str | None  # a URL whose server this call may reach, even at a private address


class ProcessOwner(Protocol):
    async def answer(self, process: "Process", packet: Packet) -> object: ...

    def printed(self, output: bytes) -> None: ...

    def broke(self, process: "Process", cause: Problem) -> None: ...

    def ended(self, process: "Process") -> None: ...


_decode: Callable[[bytes], Packet] = msgspec.json.Decoder(Packet).decode


class Process(ProcessProtocol):
    transport: Any

    def __init__(
        self, reactor: Reactor, package: Package, setup: Setup, supervisor: ProcessOwner
    ) -> None:
        self.package = package
        self.setup = setup
        self.retiring = Observers[[]]()  # for long-running hooks, which it waits for
        self.calls: dict[int, Running] = {}
        self.trouble: Problem | None = None  # why it takes no more calls
        self.gone = False
        self.last_used: float = reactor.seconds()
        self._reactor = reactor
        self._supervisor = supervisor
        self._numbers = count()
        self._buffers = {1: bytearray(), 2: bytearray(), TO_HOST: bytearray()}
        self._draining = False
        self._waiting_for_end: list[Deferred[None]] = []
        self._last_resort: IDelayedCall | None = None
        try:
            self._launch = launch = Launch(package, setup)
            try:
                reactor.spawnProcess(
                    self,
                    launch.command[0],
                    launch.command,
                    launch.environment,
                    childFDs=_DESCRIPTORS,
                )
            except OSError:
                launch.close()
                raise
        except OSError as error:
            raise PluginFailed(
                "plugin_host.cannot_start", name=package.name, reason=error.strerror
            ) from None
        except FeedhostError as error:
            raise PluginFailed(error.problem) from None
        self.pid: int = self.transport.pid
        self.transport.closeStdin()
        budgets = {1: throttle.OUTPUT_READS, 2: throttle.OUTPUT_READS, TO_HOST: throttle.REQUESTS}
        self._throttles = {
            descriptor: throttle.Throttle(reactor, self.transport.pipes[descriptor], budget)
            for descriptor, budget in budgets.items()
        }
        loading = self.call("load", launch.first_call)
        loading.addErrback(self._not_loaded)

    def call(
        self, kind: str, arguments: dict[str, Any], trusted: str | None = None
    ) -> Deferred[Any]:
        """Fails with `PluginFailed` or `Fault`. The child holds calls until it has loaded."""
        number = next(self._numbers)
        self._send({"id": number, "request": kind, "with": arguments})
        timeout = None
        if deadline := limits.DEADLINES.get(kind):
            timeout = self._reactor.callLater(deadline, self._overdue, number, kind)
        # A caller that cancels stops waiting; the call itself runs on until its deadline.
        running = self.calls[number] = Running(kind, Deferred(), timeout, trusted)
        return running.result

    def drain(self) -> Deferred[None]:
        """End once the running calls have finished."""
        self._draining = True
        self.retiring.notify()
        self._kill_if_done()
        return self._when_gone()

    def end(self) -> Deferred[None]:
        self.trouble = self.trouble or Problem("plugin_host.process_stopped")
        self._kill()
        return self._when_gone()

    def childDataReceived(self, childFD: int, data: bytes) -> None:
        buffer = self._buffers[childFD]
        buffer += data
        if b"\n" in data:
            lines, _, buffer[:] = bytes(buffer).rpartition(b"\n")
            if childFD == TO_HOST:
                self._throttles[TO_HOST].spend(sum(map(self._received, lines.split(b"\n"))))
            else:
                self._supervisor.printed(lines)
        if childFD != TO_HOST:
            del buffer[limits.LOG_LINE :]
            self._throttles[childFD].spend(1)
        elif len(buffer) > limits.MESSAGE:
            buffer.clear()
            self._abort(Problem("plugin_host.message_too_large"))

    def processExited(self, reason: Failure) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
        # A program that left the group may still hold the pipes open.
        self._last_resort = self._reactor.callLater(limits.STOP, self._close_pipes)

    def processEnded(self, reason: Failure) -> None:
        status: Any = reason.value
        if self._last_resort and self._last_resort.active():
            self._last_resort.cancel()
        self.gone = True
        self._launch.close()
        for each in self._throttles.values():
            each.close()
        for descriptor in (1, 2):
            self._supervisor.printed(bytes(self._buffers[descriptor]))
        if status.signal:
            self._break(Problem("plugin_host.killed", {"signal": status.signal}))
        else:
            self._break(Problem("plugin_host.exited", {"status": status.exitCode}))
        self._supervisor.ended(self)
        assert self.trouble
        for number in list(self.calls):
            self._finish(number, Broken(self.trouble))
        for waiting in self._waiting_for_end:
            waiting.callback(None)

    def _not_loaded(self, failure: Any) -> None:
        self._abort(problem_of(failure.value))

    def _close_pipes(self) -> None:
        for descriptor in _DESCRIPTORS:
            self.transport.closeChildFD(descriptor)

    def _received(self, line: bytes) -> int:
        """Returns its cost in requests. An answer that we asked for is free."""
        cost = 1 + len(line) // throttle.REQUEST_BYTES
        try:
            packet = _decode(line)
        except (ValueError, msgspec.DecodeError, RecursionError) as error:
            self._abort(Problem("plugin_host.unreadable_message", {"reason": str(error)}))
            return 0
        if packet.request:
            Deferred.fromCoroutine(self._answer(packet))
            return throttle.SEARCH_COST + cost if packet.request == "search" else cost
        if packet.id not in self.calls:
            return cost
        if packet.error is None:
            self._finish(packet.id, packet.value)
            return 0
        problem = Problem.quoting(packet.error)
        if packet.fault == "fatal":
            self._break(problem)
            self._finish(packet.id, Broken(problem))
        elif packet.fault:
            self._finish(packet.id, Fault(problem))
        else:
            declined = PluginDeclined(problem).retrying_after(packet.retry_after, packet.refused)
            self._finish(packet.id, declined)
        return 0

    async def _answer(self, packet: Packet) -> None:
        try:
            self._send({"id": packet.id, "value": await self._supervisor.answer(self, packet)})
        except FeedhostError as error:
            wait = limits.STORE_RETRY if isinstance(error, StoreError) else None
            self._send({"id": packet.id, "error": str(error), "retry_after": wait})

    def _send(self, message: dict[str, Any]) -> None:
        if FROM_HOST in self.transport.pipes:
            self.transport.writeToChild(FROM_HOST, msgspec.json.encode(message) + b"\n")

    def _finish(self, number: int, outcome: object) -> None:
        if running := self.calls.pop(number, None):
            self.last_used = self._reactor.seconds()
            if running.timeout and running.timeout.active():
                running.timeout.cancel()
            self._kill_if_done()
            if isinstance(outcome, Exception):
                running.result.errback(outcome)
            else:
                running.result.callback(outcome)

    def _overdue(self, number: int, kind: str) -> None:
        seconds = limits.DEADLINES[kind]
        if kind in _OVERDUE:
            cause = Problem(_OVERDUE[kind], {"seconds": seconds})
        else:
            cause = Problem("plugin_host.hook_overdue", {"hook": kind, "seconds": seconds})
        self._break(cause)
        self._finish(number, Broken(cause))

    def _break(self, cause: Problem) -> None:
        """A thread cannot be stopped, so the process goes once its other calls have finished."""
        if not self.trouble:
            self.trouble = cause
            self._draining = True
            self._supervisor.broke(self, cause)

    def _abort(self, cause: Problem) -> None:
        self._break(cause)
        self._kill()

    def _kill_if_done(self) -> None:
        """A broken process does not wait for its long-running hooks, which may be what hangs."""
        if self._draining and not any(c.timeout or not self.trouble for c in self.calls.values()):
            self._kill()

    def _kill(self) -> None:
        with suppress(ProcessExitedAlready):
            self.transport.signalProcess("KILL")

    def _when_gone(self) -> Deferred[None]:
        waiting: Deferred[None] = Deferred()
        if self.gone:
            waiting.callback(None)
        else:
            self._waiting_for_end.append(waiting)
        return waiting
