"""One plugin's state. Its locks live here, so they hold across calls and across versions."""

import json

from twisted.internet.defer import DeferredLock

from feedhost.plugin_host.process import PluginFailed, Process
from feedhost.plugin_host.services import Services
from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.sdk.declarations import choices_in


class State:
    def __init__(self, plugin: str, reactor: Reactor, services: Services) -> None:
        self._plugin = plugin
        self._reactor = reactor
        self._services = services
        self._locks: dict[str, DeferredLock] = {}
        self._holders: dict[str, Process] = {}
        self._choices: dict[str, tuple[float, set[str]]] = {}
        self._writes = 0
        # For each version that is being tried, the keys that it wrote: from what, and to what.
        self._trials: dict[Process, dict[str, tuple[str | None, str | None]]] = {}

    async def get(self, key: str) -> str | None:
        return await self._services.get_state(self._plugin, key)

    async def lock(self, process: Process, key: str) -> str | None:
        await self._locks.setdefault(key, DeferredLock()).acquire()
        try:
            await self._services.hold_state(self._plugin, key)
            value = await self.get(key)
            if process.gone:
                raise PluginFailed("plugin_host.process_ended")
        except BaseException:
            self._release(key)
            raise
        self._holders[key] = process
        return value

    async def unlock(self, process: Process, key: str, value: str | None, save: bool) -> None:
        if self._holders.get(key) is not process:
            raise PluginFailed("plugin_host.not_being_edited", key=key)
        del self._holders[key]
        try:
            if save and (written := self._trials.get(process)) is not None:
                written[key] = (written[key][0] if key in written else await self.get(key), value)
            if save:
                await self._set(process, key, value)
        finally:
            self._release(key)

    def begin_trial(self, process: Process) -> None:
        self._trials[process] = {}

    def pass_trial(self, process: Process | None) -> None:
        """Another version takes over, perhaps with its state restored."""
        if process:
            self._trials.pop(process, None)
        self._writes += 1
        self._choices.clear()

    async def undo_trial(self, process: Process) -> None:
        """Put back what a version wrote before it failed, unless that was changed since."""
        for key, (before, after) in self._trials.pop(process).items():
            await self._locks.setdefault(key, DeferredLock()).acquire()
            try:
                await self._services.hold_state(self._plugin, key)
                if await self.get(key) == after:
                    await self._set(process, key, before)
            finally:
                self._release(key)

    def abandon(self, process: Process) -> None:
        """Free what a process held when it ended. Its unfinished edits are lost whole."""
        for key in [key for key, holder in self._holders.items() if holder is process]:
            del self._holders[key]
            self._release(key)

    async def choices(self, key: str) -> set[str]:
        now: float = self._reactor.seconds()
        writes = self._writes
        until, names = self._choices.get(key, (now, set[str]()))
        if now >= until:
            names = choices_in(json.loads(await self.get(key) or "null"))
            if writes == self._writes:
                self._choices[key] = (now + limits.CHOICES_FRESH, names)
        return names

    async def _set(self, process: Process, key: str, value: str | None) -> None:
        await self._services.set_state(self._plugin, key, value, process.package.folder.name)
        self._writes += 1
        self._choices.pop(key, None)

    def _release(self, key: str) -> None:
        self._services.release_state(self._plugin, key)
        lock = self._locks[key]
        if not lock.waiting:
            del self._locks[key]
        lock.release()
