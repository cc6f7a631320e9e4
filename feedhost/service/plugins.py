"""Keeps a daemon's plugins up to date, and rolls back a new version that keeps crashing."""

import logging
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from twisted.internet.defer import CancelledError, Deferred

from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.plugin_host.package import Package
from feedhost.problems import FeedhostError, Problem
from feedhost.service.plugin_health import PluginHealth
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.plugins import installs
from feedhost.updates import limits, setups

if TYPE_CHECKING:
    from feedhost.actions.plugin_updates import Outcome

log = logging.getLogger(__name__)


def built_in_commands() -> set[str]:
    from feedhost.commands import builtin

    return {each.name for each in builtin.COMMANDS}


class PluginUpdater:
    def __init__(self, core: Core, rolls_back: bool) -> None:
        self._core = core
        self._rolls_back = rolls_back
        self._following = Job(core.reactor, "following plugin changes", self._follow)
        self._checking = Job(core.reactor, "checking for plugin updates", self._check)
        self._self_checking = Job(core.reactor, "checking plugins' settings", self._self_check)
        self._followers: dict[str, Job] = {}  # by plugin, so that a slow swap delays no other
        self._checkers: dict[str, _Checker] = {}  # by server, likewise
        self._health = PluginHealth(core)
        self._doubts: list[Problem] = []

    async def check(self, config: Config) -> None:
        """Refuse a config in which a plugin's settings are wrong."""
        from feedhost.actions import plugin_settings

        try:
            found = await self._core.store.read(plugin_settings.check, config)
        except StoreError as error:  # A reload must work while the database is away.
            log.warning("%s", Problem("plugins.not_checked", cause=error.problem))
        else:
            setups.refuse(found.mistakes)
            self._doubts = found.doubts
        old, new = self._core.config.plugins, config.plugins
        changed = (name for name in old | new if old.get(name) != new.get(name))
        setups.refuse(await self._core.installer.self_check(config, changed))

    def start(self) -> None:
        self._health.start()
        self._core.installer.wheels_wanted.add(self._checking.wake)
        self._core.plugins.hooks.report_hidden_commands()
        if self._rolls_back:
            self._core.plugins.crashing.add(self._crashing)
        self._core.store.on(Topic.PLUGINS, self._following.wake)
        self.reconfigure()
        self._self_checking.wake()

    def reconfigure(self) -> None:
        """`core.config` has changed, which may be what a failed version was missing."""
        self._core.installer.reconfigure(self._core.config)
        self._core.installer.forget_failures()
        self._following.wake()
        self._checking.wake()
        while self._doubts:
            self._core.networks.tell_owners(self._doubts.pop())

    async def stop(self) -> None:
        stopping = [self._following.stop(), self._checking.stop(), self._self_checking.stop()]
        for each in stopping:
            await each
        for stopped in [each.stop() for each in self._checkers.values()]:
            await stopped
        for stopped in [follower.stop() for follower in self._followers.values()]:
            await stopped
        await self._health.stop()

    async def _self_check(self) -> None:
        """Once, for a config that was changed between runs. A failure must not stop the start."""
        core = self._core
        for problem in await core.installer.self_check(core.config, core.config.plugins):
            core.networks.tell_owners(problem)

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
        for name in await installer.followed() - installed.keys():  # first, to free their commands
            await installer.follow(name)
        for name in installed:
            if name not in self._followers:
                following = partial(installer.follow, name)
                self._followers[name] = Job(reactor, f"following the {name} plugin", following)
            self._followers[name].wake()
        for problem in await self._core.store.write(installs.claim_untold):
            self._core.networks.tell_owners(problem)

    async def _check(self) -> float:
        from feedhost.actions.plugin_updates import groups, tidy

        core = self._core
        for group in await core.store.read(groups, core.config):
            if group.subject not in self._checkers:
                self._checkers[group.subject] = _Checker(core, group.subject)
            self._checkers[group.subject].job.wake()
        await core.store.write(tidy, core.config, core.now())
        return float(core.config.updates.interval)


class _Checker:
    """Updates the plugins of one server."""

    def __init__(self, core: Core, subject: str) -> None:
        self.job = Job(core.reactor, "checking for plugin updates", self._check)
        self._core = core
        self._subject = subject
        self._running: Deferred[float | None] | None = None
        self._server_failed = False

    def stop(self) -> Deferred[None]:
        stopping = self.job.stop()
        if self._running:
            self._running.cancel()
        return stopping

    async def _check(self) -> float | None:
        self._running = Deferred.fromCoroutine(self._update())
        with suppress(CancelledError):
            return await self._running
        return None

    async def _update(self) -> float | None:
        from feedhost.actions.plugin_updates import Update, groups

        core, first_look = self._core, not self._server_failed
        update = Update(
            core, unattended=True, tell_owners=True, second_look=first_look, report=self._report
        )
        self._server_failed = False
        for group in await core.store.read(groups, core.config):
            if group.subject == self._subject:
                outcomes = await update.of_group(group)
                self._server_failed |= any(each.name == self._subject for each in outcomes)
        return limits.SECOND_LOOK if self._server_failed and first_look else None

    def _report(self, outcome: "Outcome") -> None:
        if outcome.state in ("updated", "offered"):
            self._core.networks.tell_owners(outcome.said)
