"""Hands blocking work to the reactor's threads."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from twisted.internet.threads import deferToThreadPool

from feedhost.language import carried
from feedhost.reactor import Reactor

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(
    reactor: Reactor, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    """The work speaks its caller's language."""
    pool = reactor.getThreadPool()
    return await deferToThreadPool(reactor, pool, carried(work), *args, **kwargs)
