"""One installed plugin across its versions: when it has a process, and what a crash leads to."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from twisted.internet import defer
from twisted.internet.defer import Deferred, DeferredSemaphore
from twisted.internet.interfaces import IDelayedCall

from feedhost.plugin_host import conversion
from feedhost.plugin_host.background import Backlog, Job, Timers
from feedhost.plugin_host.crashes import Crashes
from feedhost.plugin_host.lines import Lines
from feedhost.plugin_host.package import Package
from feedhost.plugin_host.process import (
    Broken,
    Fault,
    Packet,
    PluginDeclined,
    PluginFailed,
    Process,
    problem_of,
)
from feedhost.plugin_host.reporter import Reporter
from feedhost.plugin_host.requests import Requests
from feedhost.plugin_host.services import Services
from feedhost.plugin_host.setup import Setup
from feedhost.plugin_host.state import State
from feedhost.problems import FeedhostError, Problem
from feedhost.query.patterns import compile_hook_pattern
from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.sdk.declarations import Declarations, Hook, Kind, Occasion, choices_in

log = logging.getLogger(__name__)

T = TypeVar("T")
# A `PluginError` from one of these is shown to no user, feed or room, so it counts as a failure.
_UNATTENDED = ("listener", "before_store", "after_store", "widget", "timer", "service")


class Status(Struct, frozen=True):
    name: str
    version: str
    description: str
    running: bool
    pid: int | None
    restarts: int
    calls: int
    failures: int
    trouble: Problem | None  # the cause of the last crash, while it is recent


class Supervisor:
    def __init__(
        self,
        name: str,
        reactor: Reactor,
        services: Services,
        on_crashing: Callable[[Package, Problem], None],
        on_outcome: Callable[[str, Hook, Problem | None], None],
    ) -> None:
        self.name = name
        self.package: Package | None = None
        self.declarations = Declarations()
        self._reactor = reactor
        self._services = services
        self._on_crashing = on_crashing
        self._on_outcome = on_outcome
        self._setup = Setup()
        self._declared_with: dict[str, Any] | None = None  # the settings, if they are known
        self._reporter = Reporter(name, reactor, services, {})
        self.printed, self.tell = self._reporter.printed, self._reporter.tell
        self._state = State(name, reactor, services)
        self._lines = Lines(reactor, services, self._reporter, self._attempt)
        self._requests = Requests(reactor, services, self._state, self._reporter, self._lines)
        self.listeners, self.secrets = self._requests.listeners, self._reporter.secrets
        overflowed = partial(self._reporter.tell, Problem("plugin_host.misses_messages"))
        self.messages = Backlog(self._attempt, overflowed)
        self._timers = Timers(reactor, self._timer_due)
        # One kind of hook can take only half of the threads, so a slow source leaves commands some.
        self._threads = DeferredSemaphore(2 * limits.CONCURRENT_CALLS)
        self._turns: dict[Kind, DeferredSemaphore] = defaultdict(
            partial(DeferredSemaphore, limits.CONCURRENT_CALLS)
        )
        self._process: Process | None = None
        self._alive: set[Process] = set()
        self._idle_check: IDelayedCall | None = None
        self._closed = False
        self._calls = self._failures = 0
        self._crashes = Crashes(reactor.seconds)

    def spawn(self, package: Package, setup: Setup) -> Process:
        self.secrets.update(setup.hidden)
        process = Process(self._reactor, package, setup, self)
        self._alive.add(process)
        return process

    async def try_out(self, process: Process) -> Declarations:
        """Then `switch` to it or `discard` it."""
        self._state.begin_trial(process)
        self._reporter.tried = process.setup.settings
        return await self._declarations_of(process, "check")

    async def declare_again(self, check: Callable[[Package, Declarations], None]) -> bool:
        """Take up the hooks that the present settings give. False if those are known already."""
        if not self.declarations.follow_settings or self._declared_with == self._setup.settings:
            return False
        process = self.serving()
        declarations = await self._declarations_of(process, "declare")
        check(process.package, declarations)
        if not self._closed:
            self._declare(declarations, process)
        return not self._closed

    def _declare(self, declarations: Declarations, process: Process | None) -> None:
        self.declarations = declarations
        self._declared_with = process.setup.settings if process else None
        self._timers.keep(declarations.hooks)

    async def _declarations_of(self, process: Process, call: str) -> Declarations:
        try:
            declarations = msgspec.convert(await process.call(call, {}), Declarations)
            for hook in declarations.hooks:
                for pattern in filter(None, (hook.pattern, hook.rooms[0], hook.owners[0])):
                    _compile(pattern)
        except (Fault, PluginFailed, msgspec.ValidationError) as error:
            raise PluginFailed(
                "plugin_host.did_not_start",
                name=self.name,
                version=process.package.version,
                cause=self._reporter.redacted(problem_of(error)),
            ) from None
        return declarations

    async def discard(self, process: Process) -> None:
        await process.end()
        await self._attempt(partial(self._state.undo_trial, process))

    def switch(
        self,
        package: Package,
        setup: Setup,
        declarations: Declarations,
        process: Process | None = None,
    ) -> Process | None:
        """Send new calls to this version. Returns the old process, which is now draining."""
        self._state.pass_trial(process)
        if self._closed:
            return None
        old = self._retire()
        self.package = package
        self._setup, self._reporter.settings = setup, setup.settings
        self._reset_crashes()
        self._declare(declarations, process)
        if process and not process.trouble:
            self._adopt(process)
        elif process:
            process.end()
        return old

    def reconfigure(self, setup: Setup) -> bool:
        """Whether that was a change."""
        if changed := setup != self._setup:
            self._setup, self._reporter.settings = setup, setup.settings
            self._retire()
            self._reset_crashes()
        return changed

    async def close(self, grace: float) -> None:
        self._closed = True
        self._timers.keep(())
        self._lines.closed = True
        self._retire()
        processes = list(self._alive)
        timeout = self._reactor.callLater(grace, lambda: [each.end() for each in processes])
        await defer.gatherResults([process.drain() for process in processes])
        if timeout.active():
            timeout.cancel()

    def status(self) -> Status:
        assert self.package
        return Status(
            self.name,
            self.package.version,
            self.package.description,
            running=self._process is not None,
            pid=self._process.pid if self._process else None,
            restarts=self._crashes.total,
            calls=self._calls,
            failures=self._failures,
            trouble=self._crashes.recent_cause,
        )

    async def filter(self, hook: Hook) -> Callable[[Occasion], bool]:
        """The hook's preconditions, as settings and state have them now."""
        choices = await self.choices(hook) if hook.chosen else ()
        return lambda occasion: hook.wants(occasion, choices, _search)

    async def choices(self, hook: Hook) -> set[str]:
        choices = await self._state.choices(hook.chosen)
        written = self._setup.settings.get(hook.chosen)
        return choices | choices_in(written) if written else choices

    async def call(
        self,
        hook: Hook,
        arguments: dict[str, Any],
        read: Callable[[Any], T],
        trusted: str | None = None,
        timeout: float | None = None,
    ) -> T:
        """Call a hook, and `read` its result. Raises `PluginFailed`.

        After `timeout` seconds the caller goes on without it, which is no fault of the plugin.
        """
        calling = Deferred.fromCoroutine(self._call(hook, arguments, read, trusted))
        if timeout:
            calling.addTimeout(timeout, self._reactor)
        try:
            return await calling
        except defer.TimeoutError:
            late = PluginFailed("plugin_host.too_slow", name=self.name)
            self._on_outcome(self.name, hook, late.problem)
            raise late from None

    async def _call(
        self, hook: Hook, arguments: dict[str, Any], read: Callable[[Any], T], trusted: str | None
    ) -> T:
        async with self._turns[hook.kind], self._threads:
            named = {**arguments, "hook": hook.name}
            return await self.call_in(self.serving(), hook, hook.kind, named, read, trusted)

    async def translated_help(self, hook: Hook, language: str) -> tuple[str, str]:
        """The command is not run, so this says nothing of whether it works."""
        async with self._turns[hook.kind], self._threads:
            try:
                answer = await self.serving().call(
                    "help", {"hook": hook.name, "language": language}, None
                )
                usage, help = msgspec.convert(answer, tuple[str, str])
            except (Fault, msgspec.ValidationError):
                return hook.usage, hook.help
        return conversion.line(usage), conversion.line(help)

    async def call_in(
        self,
        process: Process,
        hook: Hook,
        kind: str,
        arguments: dict[str, Any],
        read: Callable[[Any], T],
        trusted: str | None = None,
    ) -> T:
        """Make a call on a hook's behalf, in a given process. Raises `PluginFailed`."""
        self._calls += 1
        try:
            result = read(await process.call(kind, arguments, trusted))
        except PluginFailed as error:
            self._failures += 1
            problem = self._reporter.redacted(error.problem)
            if hook.kind in _UNATTENDED:
                self._on_outcome(self.name, hook, problem)
            raise PluginDeclined(problem).retrying_after(error.retry_after, error.refused) from None
        except (Fault, msgspec.ValidationError) as error:
            self._failures += 1
            self._on_outcome(self.name, hook, self._reporter.redacted(problem_of(error)))
            if not isinstance(error, Broken):
                problem = Problem("plugin_host.hook_failed", {"hook": hook.name}, problem_of(error))
                self._reporter.tell(problem, about=(hook.kind, hook.name))
            raise _Reported("plugin_host.failed", name=self.name) from None
        if kind != "service":  # which has not done well by returning
            self._on_outcome(self.name, hook, None)
        return result

    async def _attempt(self, job: Job) -> None:
        try:
            await job()
        except (_Reported, defer.CancelledError):
            pass  # nobody waits for this work, so there is no caller to tell
        except FeedhostError as error:
            self._reporter.tell(error.problem)
        except Exception:
            log.exception("work for the %s plugin failed", self.name)

    async def _timer_due(self, hook: Hook, due: float) -> None:
        async def fire() -> None:
            if await self._services.claim_timer(self.name, hook.name, due):
                await self.call(hook, {}, conversion.nothing)

        await self._attempt(fire)

    def serving(self) -> Process:
        if self._closed or not self.package:
            raise _Reported("plugin_host.stopped", name=self.name)
        if self._process:
            return self._process
        if wait := self._crashes.seconds_to_wait:
            crashed = _Reported("plugin_host.crashed", name=self.name, seconds=math.ceil(wait))
            raise crashed.retrying_after(wait)
        return self._adopt(self.spawn(self.package, self._setup))

    def _adopt(self, process: Process) -> Process:
        self._process = process
        if not any(hook.kind == "web" for hook in self.declarations.hooks):
            self._end_if_idle(process)
        return process

    def _end_if_idle(self, process: Process) -> None:
        idle = 0 if process.calls else self._reactor.seconds() - process.last_used
        if idle >= limits.IDLE:
            self._retire()
        else:
            self._idle_check = self._reactor.callLater(
                limits.IDLE - idle, self._end_if_idle, process
            )

    def _retire(self) -> Process | None:
        old, self._process = self._process, None
        if self._idle_check and self._idle_check.active():
            self._idle_check.cancel()
        self._idle_check = None
        if old and not old.trouble:
            old.drain()
        return old

    def _reset_crashes(self) -> None:
        self._crashes.forget()
        self._reporter.forget()

    async def answer(self, process: Process, packet: Packet) -> object:
        try:
            return await self._requests.answer(process, packet)
        except msgspec.ValidationError as error:
            raise PluginFailed(
                "plugin_host.wrong_value", request=packet.request, reason=error
            ) from None
        except FeedhostError:
            raise
        except defer.CancelledError:
            raise PluginFailed("plugin_host.request_cancelled", request=packet.request) from None
        except Exception:
            # The plugin's thread is waiting, and must be answered whatever happened.
            log.exception("%s for the %s plugin failed", packet.request, self.name)
            raise PluginFailed("plugin_host.request_failed", request=packet.request) from None

    def broke(self, process: Process, cause: Problem) -> None:
        if process is not self._process:
            return
        self._retire()
        self._crashes.add(cause := self._reporter.redacted(cause))
        restart = Problem("plugin_host.restarting", {"version": process.package.version}, cause)
        self._reporter.tell(restart, about=())
        if self._crashes.in_a_row == limits.CRASHES:
            self._on_crashing(process.package, cause)

    def ended(self, process: Process) -> None:
        self._alive.discard(process)
        self._state.abandon(process)


class _Reported(PluginFailed):
    """A failure that the owners need not be told of again."""


def _compile(pattern: str) -> Any:
    try:
        return compile_hook_pattern(pattern)
    except FeedhostError:
        raise PluginFailed("plugin_host.bad_pattern", pattern=pattern) from None


def _search(pattern: str, text: str) -> object:
    return _compile(pattern).search(text)
