"""Hands blocking work to threads, where it speaks its caller's language."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from twisted.internet.threads import deferToThreadPool
from twisted.python.threadpool import ThreadPool

from feedhost.language import carried
from feedhost.reactor import Reactor

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(
    reactor: Reactor, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    return await in_pool(reactor, reactor.getThreadPool(), work, *args, **kwargs)


async def in_pool(
    reactor: Reactor, pool: ThreadPool, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
) -> T:
    return await deferToThreadPool(reactor, pool, carried(work), *args, **kwargs)
