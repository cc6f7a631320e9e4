"""Records which hooks keep failing, for `plugin list` and Admin, and tells the owners."""

from feedhost.actions.core import Core
from feedhost.problems import Problem
from feedhost.sdk.declarations import Hook
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.plugins import failures
from feedhost.store.plugins.failures import Failure

IN_A_ROW = 3

_Key = tuple[str, str, str]  # a plugin, a kind of hook, and its name


class PluginHealth:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._counts: dict[_Key, int] = {}  # failures since the last success
        self._recorded: set[_Key] = set()  # by any daemon
        self._changes: dict[_Key, Problem | None] = {}  # that are yet to be written
        self._job = Job(core.reactor, "recording failing plugins", self._step)

    def start(self) -> None:
        self._core.plugins.outcomes.add(self._called)
        self._core.installer.switched.add(self._forget)
        self._core.store.on(Topic.PLUGINS, self._job.wake)
        self._job.wake()

    async def stop(self) -> None:
        await self._job.stop()

    def _called(self, plugin: str, hook: Hook, problem: Problem | None) -> None:
        if not (problem or self._counts or self._recorded):
            return
        key = (plugin, hook.kind, hook.name)
        if problem:
            self._counts[key] = self._counts.get(key, 0) + 1
            is_news = self._counts[key] >= IN_A_ROW and key not in self._recorded
        else:
            is_news = self._counts.pop(key, 0) >= IN_A_ROW or key in self._recorded
        if is_news:
            self._changes[key] = problem
            self._job.wake()

    def _forget(self, plugin: str) -> None:
        self._counts = {key: count for key, count in self._counts.items() if key[0] != plugin}
        self._changes = {k: why for k, why in self._changes.items() if k[0] != plugin or not why}

    async def _step(self) -> None:
        store = self._core.store
        for key, problem in list(self._changes.items()):
            if not problem:
                await store.write(failures.clear, key[0], kind=key[1], hook=key[2])
            elif await store.write(failures.add, failure := Failure(*key, problem)):
                self._core.plugins.tell_owners(failure.plugin, failure.summary, " ".join(key))
            if self._changes.get(key) is problem:
                self._changes.pop(key, None)
        recorded = await store.read(failures.everything)
        self._recorded = {(each.plugin, each.kind, each.hook) for each in recorded}
