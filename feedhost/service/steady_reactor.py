"""The daemon's reactor. Twisted runs timers by the wall clock; these run by a steady one."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from twisted.internet.asyncioreactor import AsyncioSelectorReactor
from twisted.internet.error import AlreadyCalled, AlreadyCancelled
from twisted.internet.interfaces import IDelayedCall
from twisted.internet.main import installReactor
from twisted.logger import Logger
from zope.interface import implementer

from feedhost.reactor import Reactor
from feedhost.service.clock import steady_seconds

log = Logger()


def install_reactor() -> Reactor:
    """Before anything imports Twisted's default. Its loop is `asyncio.get_event_loop()`."""
    loop = SteadyLoop()
    asyncio.set_event_loop(loop)
    reactor = SteadyReactor(loop)
    installReactor(reactor)
    return cast(Reactor, reactor)


class SteadyLoop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return steady_seconds()


class SteadyReactor(AsyncioSelectorReactor):
    """`seconds()` is still Unix time, and each timer is one of the asyncio loop's."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.timers: set[Timer] = set()
        super().__init__(loop)

    def callLater(self, delay: float, callable: Callable[..., Any], *args: Any, **kw: Any) -> Any:
        return Timer(self, delay, partial(callable, *args, **kw))

    def getDelayedCalls(self) -> list[IDelayedCall]:
        return list(self.timers)

    def stop(self) -> None:
        super().stop()  # type: ignore[no-untyped-call]
        self.loop.call_soon(self.runUntilCurrent)  # which is where Twisted begins to shut down


@implementer(IDelayedCall)
class Timer:
    __slots__ = ("_call", "_cancelled", "_due", "_handle", "_reactor")

    def __init__(self, reactor: SteadyReactor, delay: float, call: Callable[[], object]) -> None:
        self._reactor = reactor
        self._call: Callable[[], object] | None = call
        self._cancelled = False
        self._schedule(delay)
        reactor.timers.add(self)

    def getTime(self) -> float:
        """By the wall clock as it now stands."""
        return self._reactor.seconds() + self._remaining()

    def active(self) -> bool:
        return self._call is not None

    def cancel(self) -> None:
        self._unschedule()
        self._call, self._cancelled = None, True
        self._reactor.timers.remove(self)

    def reset(self, secondsFromNow: float) -> None:
        self._unschedule()
        self._schedule(secondsFromNow)

    def delay(self, secondsLater: float) -> None:
        self.reset(self._remaining() + secondsLater)

    def _remaining(self) -> float:
        return self._due - self._reactor.loop.time()

    def _schedule(self, delay: float) -> None:
        loop = self._reactor.loop
        self._due = loop.time() + delay
        # Only call_soon promises to keep the order of calls that are due together.
        self._handle = loop.call_at(self._due, self._run) if delay else loop.call_soon(self._run)

    def _unschedule(self) -> None:
        if not self.active():
            raise AlreadyCancelled if self._cancelled else AlreadyCalled
        self._handle.cancel()

    def _run(self) -> None:
        call, self._call = self._call, None
        assert call
        self._reactor.timers.remove(self)
        del self._handle  # which refers to us
        try:
            call()
        except Exception:
            log.failure("a timer failed")
