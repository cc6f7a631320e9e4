"""Waiting until every running daemon has taken up a change to a plugin."""

from sqlalchemy import Connection
from twisted.internet.task import deferLater

from feedhost.actions.core import Core
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine import lock_holders
from feedhost.store.plugins import followers
from feedhost.updates import limits


async def wait_for_daemons(core: Core, name: str) -> None:
    def progress(conn: Connection) -> tuple[bool, list[Problem]]:
        daemons = lock_holders.holders(conn, lock_holders.DAEMON)
        if daemons is None:
            daemons = {followers.ONLY_DAEMON: ""} if core.home.wake_daemon() else {}
        return followers.progress(conn, daemons, name)

    deadline = core.now() + limits.DAEMON_SWITCH
    while True:
        have_followed, problems = await core.store.read(progress)
        if have_followed and problems:
            raise FeedhostError(problems[0])
        if have_followed:
            return
        if core.now() > deadline:
            raise FeedhostError("plugins.daemon_is_behind", name=name)
        await deferLater(core.reactor, limits.POLL)
