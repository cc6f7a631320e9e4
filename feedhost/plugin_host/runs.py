"""One run of a long-running hook, a service or a network, in one process."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any

from twisted.internet.defer import Deferred, DeferredList, DeferredLock

from feedhost.plugin_host import conversion
from feedhost.plugin_host.process import Fault, PluginFailed
from feedhost.plugin_host.supervisor import Supervisor
from feedhost.reactor import Reactor
from feedhost.sdk.declarations import Hook

Listener = Callable[["Run", object], Awaitable[object]]

_numbers = count()


class Run:
    """Whoever makes one calls `stop`, even once it is over. Making one may raise `PluginFailed`."""

    def __init__(
        self,
        reactor: Reactor,
        supervisor: Supervisor,
        hook: Hook,
        changed: Callable[[], object],
        arguments: dict[str, Any] | None = None,
        listener: Listener | None = None,
        trusted: str | None = None,
    ) -> None:
        """`changed` is called soon after it ends, or its process is replaced by another."""
        self.hook = hook
        self.is_over = self.is_outdated = False
        self.failure: PluginFailed | None = None
        self._reactor = reactor
        self._supervisor = supervisor
        self._changed = changed
        self._trusted = trusted
        self._process = supervisor.serving()
        self._number = next(_numbers)
        self._calls: set[Deferred[None]] = set()
        self._stopping = DeferredLock()
        self.is_stopping = False
        self._process.retiring.add(self._retiring)
        if listener:
            supervisor.listeners[self._number] = lambda event: listener(self, event)
        self._running = Deferred.fromCoroutine(self._run({**(arguments or {}), "hook": hook.name}))

    async def call(self, kind: str, arguments: dict[str, Any]) -> None:
        """Raises `PluginFailed`."""
        done: Deferred[None] = Deferred()
        self._calls.add(done)
        try:
            await self._call(kind, arguments)
        finally:
            self._calls.remove(done)
            done.callback(None)

    async def stop(self) -> None:
        """Calls that are under way finish first, so that it is known what became of them."""
        async with self._stopping:
            if self.is_stopping:
                return
            self.is_stopping = True
            await DeferredList(list(self._calls))
            if not self._process.gone:
                with suppress(Fault, PluginFailed):
                    await self._process.call("stop", {"run": self._number})
            await self._running
            self._process.retiring.remove(self._retiring)
            self._supervisor.listeners.pop(self._number, None)
            if (trouble := self._process.trouble) and trouble.code == "plugin_host.stop_overdue":
                self._supervisor.tell(trouble)

    async def _run(self, arguments: dict[str, Any]) -> None:
        try:
            await self._call(self.hook.kind, arguments)
        except PluginFailed as failure:
            self.failure = failure
        self.is_over = True
        self._reactor.callLater(0, self._changed)

    async def _call(self, kind: str, arguments: dict[str, Any]) -> None:
        numbered = {"run": self._number, **arguments}
        await self._supervisor.call_in(
            self._process, self.hook, kind, numbered, conversion.nothing, self._trusted
        )

    def _retiring(self) -> None:
        self.is_outdated = True
        self._reactor.callLater(0, self._changed)  # by when the next version is being served
