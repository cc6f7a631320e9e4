"""The plugins that are being served, and the swap from one version to the next."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection

from twisted.internet.defer import DeferredLock

from feedhost.chat.kinds import KINDS
from feedhost.observers import Observers
from feedhost.plugin_host.background import together
from feedhost.plugin_host.hooks import Hooks
from feedhost.plugin_host.package import Package, check_runnable
from feedhost.plugin_host.process import PluginFailed
from feedhost.plugin_host.services import Services
from feedhost.plugin_host.setup import Setup
from feedhost.plugin_host.supervisor import Status, Supervisor
from feedhost.problems import Problem
from feedhost.reactor import Reactor
from feedhost.sdk import limits
from feedhost.sdk.declarations import Declarations, Hook, spelling

__all__ = ["Declarations", "PluginFailed", "Registry", "Status"]


class Registry:
    """`Declarations` go through `msgspec.json.encode` and `decode(..., type=Declarations)`."""

    def __init__(
        self,
        reactor: Reactor,
        services: Services,
        built_in: Callable[[], Collection[str]],
    ) -> None:
        self.hooks = Hooks(services, built_in)
        self.outcomes = Observers[[str, Hook, Problem | None]]()  # a call ended; why it failed
        self.changed = Observers[[]]()
        self.crashing = Observers[[Package, Problem]]()  # a version that keeps crashing, and why
        self._built_in = built_in
        self._reactor = reactor
        self._services = services
        self._supervisors: dict[str, Supervisor] = {}
        self._changing: dict[str, DeferredLock] = defaultdict(DeferredLock)  # by plugin
        self._arriving: dict[str, Declarations] = {}  # versions that are checked but not yet served
        self._stopped = False

    def register(self, package: Package, setup: Setup, declarations: Declarations) -> None:
        """Serve a plugin whose declarations an earlier `swap` returned, without starting it."""
        self._supervisor(package.name).switch(package, setup, declarations)
        self._index()

    async def swap(
        self,
        package: Package,
        setup: Setup,
        before_switch: Callable[[Declarations], Awaitable[object]] | None = None,
    ) -> Declarations:
        """Start, check and switch to a version, and return when the old one has ended.

        Whatever this raises, the old version is still serving.
        """
        check_runnable(package)
        async with self._changing[package.name]:
            supervisor = self._supervisor(package.name)
            process = supervisor.spawn(package, setup)
            try:
                declarations = await supervisor.try_out(process)
                self._check_names(package, declarations)
                self._arriving[package.name] = declarations
                if before_switch:
                    await before_switch(declarations)
            except BaseException:
                await supervisor.discard(process)
                raise
            finally:
                self._arriving.pop(package.name, None)
            old = supervisor.switch(package, setup, declarations, process)
            self._index()
        if old:
            await old.drain()
        return declarations

    async def self_check(self, name: str, setup: Setup) -> Problem | None:
        """Why the version that is served fails its self-check with this setup. Nothing changes."""
        async with self._changing[name]:
            supervisor = self._supervisors.get(name)
            if not (supervisor and supervisor.package and supervisor.declarations.has_self_check):
                return None
            try:
                process = supervisor.spawn(supervisor.package, setup)
            except PluginFailed:  # which is no fault of the setup
                return None
            try:
                await supervisor.try_out(process)
            except PluginFailed as error:
                return error.problem.cause
            finally:
                await supervisor.discard(process)
        return None

    async def remove(self, name: str) -> None:
        """Stop serving a plugin, once its running calls have finished. Its state stays."""
        async with self._changing[name]:
            if supervisor := self._supervisors.pop(name, None):
                self._index()
                await supervisor.close(limits.DRAIN)

    def reconfigure(self, name: str, setup: Setup) -> None:
        """If that is a change, the plugin gets a new process with its next call."""
        if (supervisor := self._supervisors.get(name)) and supervisor.reconfigure(setup):
            self.changed.notify()

    async def declare_again(self, name: str) -> None:
        """After `register` or `reconfigure`: a plugin's hooks may depend on its settings."""
        async with self._changing[name]:
            supervisor = self._supervisors.get(name)
            while supervisor and await supervisor.declare_again(self._check_names):
                self._index()

    async def stop(self) -> None:
        self._stopped = True
        supervisors, self._supervisors = self._supervisors, {}
        self._index()
        await together(supervisor.close(limits.STOP) for supervisor in supervisors.values())

    def status(self) -> list[Status]:
        return [supervisor.status() for supervisor in self._serving()]

    async def check_feed(self, plugin: str, feed: str) -> None:
        """Raise unless `plugin:PLUGIN/FEED` can get items. One that names no feeds can fill any."""
        if plugin not in {each.name for each in self._serving()}:
            raise PluginFailed("plugin_host.feed_needs_plugin", name=plugin)
        names: set[str] = set()
        for supervisor, hook in (hooks := self.hooks.of_kind("feed", plugin)):
            names |= await supervisor.choices(hook) if hook.chosen else {spelling(hook.name)}
        if hooks and spelling(feed) not in names:
            known = ", ".join(sorted(names)) or "none"
            raise PluginFailed("plugin_host.no_such_feed", name=plugin, feed=feed, known=known)

    def tell_owners(self, plugin: str, problem: Problem, about: str) -> None:
        """In a plugin's name, and at most once a day for one code and subject."""
        if supervisor := self._supervisors.get(plugin):
            supervisor.tell(problem, about)

    def _supervisor(self, name: str) -> Supervisor:
        if self._stopped:
            raise PluginFailed("plugin_host.stopping")
        if name not in self._supervisors:
            self._supervisors[name] = Supervisor(
                name,
                self._reactor,
                self._services,
                self.crashing.notify,
                self.outcomes.notify,
            )
        return self._supervisors[name]

    def _serving(self) -> list[Supervisor]:
        return [
            supervisor for _, supervisor in sorted(self._supervisors.items()) if supervisor.package
        ]

    def _index(self) -> None:
        self.hooks.index(self._serving())
        self.changed.notify()

    def _check_names(self, package: Package, declarations: Declarations) -> None:
        """No two plugins share a command or a network's scheme, and none takes one of ours."""
        others = {each.name: each.declarations for each in self._serving()} | self._arriving
        taken = {
            (hook.kind, hook.name): plugin
            for plugin, theirs in others.items()
            for hook in theirs.hooks
            if plugin != package.name
        }
        for hook in declarations.hooks:
            other = taken.get((hook.kind, hook.name))
            if hook.kind == "network" and (other or hook.name in KINDS):
                cause = Problem(
                    "plugin_host.scheme_taken", {"scheme": hook.name, "other": other or "feedhost"}
                )
            elif hook.kind == "command" and hook.name in self._built_in():
                cause = Problem("plugin_host.command_is_built_in", {"command": hook.name})
            elif hook.kind == "command" and other:
                cause = Problem("plugin_host.command_taken", {"command": hook.name, "other": other})
            else:
                continue
            raise PluginFailed(
                "plugin_host.name_clash", cause, name=package.name, version=package.version
            )
