"""A command's change to the plugins, which returns once a running daemon has taken it up."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from twisted.internet.task import deferLater

from feedhost.actions.core import Core
from feedhost.problems import FeedhostError
from feedhost.store.engine import lock_holders
from feedhost.store.plugins import installs
from feedhost.updates import limits

T = TypeVar("T")


async def change_plugins(core: Core, work: Callable[[Core], Awaitable[T]]) -> T:
    """If a daemon is running, it answers with the new versions by the time that this returns."""
    before = {each.digest for each in (await core.store.read(installs.everything)).values()}
    result = await work(core)
    deadline = core.now() + limits.DAEMON_SWITCH
    daemons = await core.store.read(lock_holders.holders, lock_holders.DAEMON)
    while daemons or core.home.wake_daemon():
        installed = (await core.store.read(installs.everything)).values()
        behind = [each for each in installed if each.digest not in {*before, each.served}]
        if not behind:
            break
        if behind[0].problem:
            raise FeedhostError(behind[0].problem)
        if core.now() > deadline:
            raise FeedhostError("service.plugin_not_switched", name=behind[0].name)
        await deferLater(core.reactor, limits.POLL)
    return result
