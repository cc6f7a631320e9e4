"""Keeps a daemon's plugins up to date, and rolls back a new version that keeps crashing."""

from contextlib import suppress
from functools import partial

from twisted.internet.defer import CancelledError, Deferred

from feedhost.actions.core import Core
from feedhost.plugin_host.package import Package
from feedhost.problems import FeedhostError, Problem
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.plugins import installs
from feedhost.updates import limits


def built_in_commands() -> set[str]:
    from feedhost.commands import builtin

    return {each.name for each in builtin.COMMANDS}


class PluginUpdater:
    def __init__(self, core: Core, rolls_back: bool) -> None:
        self._core = core
        self._rolls_back = rolls_back
        self._following = Job(core.reactor, "following plugin changes", self._follow)
        self._checking = Job(core.reactor, "checking for plugin updates", self._check)
        self._followers: dict[str, Job] = {}  # by plugin, so that a slow swap delays no other
        self._running_check: Deferred[float] | None = None
        self._server_failed = False

    def start(self) -> None:
        self._core.plugins.hooks.report_hidden_commands()
        if self._rolls_back:
            self._core.plugins.crashing.add(self._crashing)
        self._core.store.on(Topic.PLUGINS, self._following.wake)
        self.reconfigure()

    def reconfigure(self) -> None:
        """`core.config` has changed, which may be what a failed version was missing."""
        self._core.installer.reconfigure(self._core.config)
        self._core.installer.forget_failures()
        self._following.wake()
        self._checking.wake()

    async def stop(self) -> None:
        stopping = [self._following.stop(), self._checking.stop()]
        if self._running_check:
            self._running_check.cancel()
        for each in stopping:
            await each
        for stopped in [follower.stop() for follower in self._followers.values()]:
            await stopped

    def _crashing(self, package: Package, cause: Problem) -> None:
        async def roll_back() -> None:
            try:
                await self._core.installer.crashing(package, cause)
            except FeedhostError as error:
                problem = Problem("service.rollback_failed", cause=error.problem)
                self._core.plugins.tell_owners(package.name, problem, "rollback")

        Deferred.fromCoroutine(roll_back())

    async def _follow(self) -> None:
        reactor, installer = self._core.reactor, self._core.installer
        installed = await self._core.store.read(installs.everything)
        for name in installer.serving - installed.keys():  # first, to free their commands' names
            await installer.follow(name)
        for name in installed:
            if name not in self._followers:
                following = partial(installer.follow, name)
                self._followers[name] = Job(reactor, f"following the {name} plugin", following)
            self._followers[name].wake()
        for problem in await self._core.store.write(installs.claim_untold):
            self._core.networks.tell_owners(str(problem))

    async def _check(self) -> float | None:
        self._running_check = Deferred.fromCoroutine(self._update())
        with suppress(CancelledError):
            return await self._running_check
        return None

    async def _update(self) -> float:
        from feedhost.actions.plugins import update

        core, first_look = self._core, not self._server_failed
        outcomes = await update(core, unattended=True, tell_owners=True, second_look=first_look)
        for outcome in outcomes:
            if outcome.state in ("updated", "offered"):
                core.networks.tell_owners(outcome.text)
        self._server_failed = any(outcome.name == installs.SERVER for outcome in outcomes)
        interval = float(core.config.updates.interval)
        return min(interval, limits.SECOND_LOOK) if self._server_failed and first_look else interval
