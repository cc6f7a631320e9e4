"""Keeps the plugins that this process serves the same as those that the database records.

A version is recorded, bundle and all, in one transaction between its self-check and the switch
to it. So a crash at any step leaves the old version or the new one, whole.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial

import msgspec
from msgspec import Struct
from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred, DeferredLock

from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.observers import Observers
from feedhost.plugin_host.background import together
from feedhost.plugin_host.package import Package, check_runnable, missing_requirements
from feedhost.plugin_host.registry import Declarations, PluginFailed, Registry
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.threads import Store
from feedhost.store.plugins import choices, installs, snapshots
from feedhost.store.plugins.choices import Choices
from feedhost.store.plugins.installs import Install, Origin, Policy, Version
from feedhost.threads import in_thread
from feedhost.updates import limits, setups
from feedhost.updates.following import Following
from feedhost.updates.installed import open_installed
from feedhost.updates.stored_wheels import NoWheels, StoredWheels, wheels_for
from feedhost.updates.versions import OpenVersion, manifest_of

_Record = Callable[[Package, Declarations], Awaitable[object]]


class Incoming(Struct, frozen=True):
    """A verified bundle, which must hold this name and version."""

    bundle: bytes
    name: str
    version: str
    origin: Origin
    server: str | None = None
    fingerprint: str | None = None


class Installer:
    def __init__(
        self, reactor: Reactor, home: Home, config: Config, store: Store, registry: Registry
    ) -> None:
        # Digests that did not start here. Only a person's request tries them again.
        self.failed: set[str] = set()
        self.also_secret = frozenset[str]()  # paths that no grant opens, besides this home's
        self.wheels = StoredWheels(reactor, store)
        self.wheels_wanted = Observers[[]]()  # an installed version has none for this machine
        self.switched = Observers[[str]]()  # a plugin has another version, or none
        self._reactor = reactor
        self._home = home
        self._config = config
        self._store = store
        self._registry = registry
        self._following = Following(store)
        self._serving: dict[str, OpenVersion] = {}
        self._choices: dict[str, Choices] = {}  # of those, as last read
        self._changing: dict[str, DeferredLock] = defaultdict(DeferredLock)  # by plugin

    async def followed(self) -> set[str]:
        """The plugins that this daemon serves, or has said that it does."""
        return await self._following.plugins() | set(self._serving)

    async def can_run(self, name: str) -> bool:
        """Whether the version that is served has its libraries, its own or the environment's."""
        opened = self._serving.get(name)
        if not (opened and opened.is_whole):
            return False
        return not await in_thread(self._reactor, missing_requirements, opened.package)

    def forget_failures(self) -> None:
        self.failed.clear()
        self._following.look_again_at_all()

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for name in self._serving:
            self._apply(name)

    async def self_check(self, config: Config, names: Iterable[str]) -> list[Problem]:
        """Why these plugins refuse the settings that they would have under a config."""

        async def one(name: str) -> Problem | None:
            async with self._changing[name]:
                if not await self.can_run(name):
                    return None
                setup = self._setup(self._serving[name].package, self._choices[name], config)
                cause = await self._registry.self_check(name, setup)
            return cause and Problem("plugins.fails_self_check", {"name": name}, cause)

        return [*filter(None, await together(map(one, sorted(self._serving.keys() & names))))]

    async def load(self) -> None:
        """Serve what is installed, without starting any of it."""
        for opened, chosen, declarations in await self._store.read(
            open_installed, self._home, self.wheels
        ):
            package = opened.package
            self._registry.register(package, self._setup(package, chosen), declarations)
            self._serving[package.name], self._choices[package.name] = opened, chosen

    @asynccontextmanager
    async def examine(self, incoming: Incoming) -> AsyncIterator[Package]:
        """What a bundle says of itself. None of its code runs."""
        opened = await self._open(incoming)
        try:
            yield opened.package
        finally:
            await in_thread(self._reactor, opened.close)

    async def install(
        self, incoming: Incoming, seen: Install | None, policy: str = Policy.AUTO
    ) -> None:
        """Switch from `seen`, granting what the bundle declares. Its wheels must be stored."""
        name = incoming.name

        async def record(package: Package, declarations: Declarations) -> None:
            version = Version(
                plugin=name,
                digest=opened.digest,
                version=package.version,
                description=package.description,
                origin=incoming.origin.value,
                manifest=manifest_of(package),
                declarations=msgspec.json.encode(declarations).decode(),
                bundle=incoming.bundle,
                server=incoming.server,
                fingerprint=incoming.fingerprint,
            )
            now = self._reactor.seconds()
            await self._store.write(installs.record, version, seen, policy, snapshot, now)

        async with self._changing[name]:
            # Before the new version starts, since even its import can change the state.
            snapshot = await self._store.write(snapshots.take, name)
            try:
                opened = await self._open(incoming)
                await self._switch(opened, record)
            except FeedhostError:
                with suppress(StoreError):  # the next update deletes it too
                    await self._store.write(snapshots.delete, name, snapshot)
                raise

    async def change_settings(self, name: str, changes: dict[str, str | None]) -> None:
        """They are recorded only if the installed version passes its self-check with them."""

        async def record(*_: object) -> None:
            await self._store.write(choices.change_settings, name, changes)

        async with self._changing[name]:
            seen = await self._store.read(installs.get, name)
            await self._switch(await self._open_stored(seen.digest), record, changes)

    async def roll_back(
        self, seen: Install, with_state: bool = False, trouble: Problem | None = None
    ) -> None:
        def restore(conn: Connection) -> None:
            installs.restore_state(conn, seen)
            installs.roll_back(conn, seen)

        def write(conn: Connection) -> None:
            if not with_state:
                installs.roll_back(conn, seen)
            installs.note_trouble(conn, seen.name, trouble)

        async def record(*_: object) -> None:
            await self._store.write(write)

        if not seen.previous:
            raise FeedhostError("updates.no_earlier_version", name=seen.name, version=seen.version)
        async with self._changing[seen.name]:
            opened = await self._open_stored(seen.previous)
            if not with_state:
                await self._switch(opened, record)
                return
            try:  # Recorded first, since its import and self-check must find their own state.
                await self._switch(opened, record, first=lambda: self._store.write(restore))
            except PluginFailed as error:
                raise FeedhostError("plugins.back_but_failed", error, name=seen.name) from None

    async def remove(self, name: str) -> Install:
        def record(conn: Connection) -> Install:
            choices.forget_permissions(conn, name)  # another plugin may come by this name
            return installs.remove(conn, name)

        async with self._changing[name]:
            removed = await self._store.write(record)
            self._drop(name)
        return removed

    async def follow(self, name: str) -> None:
        """Catch up with what commands and other daemons have recorded of a plugin."""

        def read(conn: Connection) -> tuple[Install | None, Choices]:
            return installs.everything(conn).get(name), choices.of(conn, name)

        async with self._changing[name]:
            install, chosen = await self._store.read(read)
            if not install:
                self._drop(name)
                await self._following.note_removed(name)
            elif self._following.is_behind(install):
                if name in self._serving:  # A denial holds even if the switch below fails.
                    self._choices[name] = chosen
                    self._apply(name)
                await self._following.note(install, await self._follow(install))

    async def crashing(self, package: Package, cause: Problem) -> None:
        """Roll back a version that keeps crashing, with its state, if it is new."""
        seen = (await self._store.read(installs.everything)).get(package.name)
        if not (seen and seen.previous and seen.digest.startswith(package.folder.name)):
            return
        serving = self._serving.get(package.name)
        if serving and serving.is_whole and self._reactor.seconds() - seen.since < limits.PROBATION:
            trouble = Problem(
                "updates.rolled_back",
                {"name": seen.name, "version": seen.version, "previous": seen.previous_version},
                cause,
            )
            if seen.snapshot:
                trouble = Problem("plugins.and_state_restored", cause=trouble)
            await self.roll_back(seen, bool(seen.snapshot), trouble)

    async def _follow(self, install: Install) -> Problem | None:
        """Why this process could not switch to it."""
        name, serving = install.name, self._serving.get(install.name)
        try:
            if serving and serving.digest == install.digest:
                wheels = await self._store.read(wheels_for, name, install.digest)
                if serving.is_as(install.origin, wheels):
                    await self._registry.declare_again(name)
                    return None
            await self._switch(await self._open_stored(install.digest), _recorded)
        except (StoreError, _Superseded):
            raise
        except FeedhostError as error:
            if isinstance(error, NoWheels):
                self.wheels_wanted.notify()
            return Problem("updates.switch_failed", {"name": name}, error.problem)
        return None

    def _setup(self, package: Package, chosen: Choices, config: Config | None = None) -> Setup:
        setup = setups.setup_of(package, self._home, config or self._config, chosen)
        return msgspec.structs.replace(setup, secrets=setup.secrets | self.also_secret)

    def _apply(self, name: str) -> None:
        setup = self._setup(self._serving[name].package, self._choices[name])
        self._registry.reconfigure(name, setup)

    async def _open(self, incoming: Incoming) -> OpenVersion:
        listed = (incoming.name, incoming.version)
        arguments = (self._home, incoming.bundle, self.wheels.pieces, incoming.origin, listed)
        return await in_thread(self._reactor, OpenVersion.of_bundle, *arguments)

    async def _open_stored(self, digest: str) -> OpenVersion:
        version = await self._store.read(installs.version, digest)
        if not version:
            raise _Superseded("updates.superseded")
        return await in_thread(
            self._reactor, OpenVersion.of_stored, self._home, version, self.wheels.pieces
        )

    async def _switch(
        self,
        opened: OpenVersion,
        record: _Record,
        changes: Mapping[str, str | None] = {},
        first: Callable[[], Awaitable[object]] | None = None,
    ) -> None:
        """Return once new calls go to this version. The old one drains in the background.

        It is tried with `changes` to its settings. `first` is done once only its start can fail.
        """
        switched: Deferred[None] = Deferred(lambda _: swapping.cancel())
        name = opened.package.name
        retiring: OpenVersion | None = opened

        def finish() -> None:
            if self._serving.get(name) is opened:
                self._apply(name)  # the config may have been reloaded meanwhile
            self.switched.notify(name)
            if not switched.called:
                switched.callback(None)

        async def swap() -> None:
            async def before_switch(using: Choices, declarations: Declarations) -> None:
                nonlocal retiring
                await record(opened.package, declarations)
                retiring = self._serving.get(name)
                self._serving[name], self._choices[name] = opened, using
                self._following.look_again(name)
                self.failed.discard(opened.digest)
                self._reactor.callLater(0, finish)

            try:
                wheels = await self._store.read(wheels_for, name, opened.digest)
                await in_thread(self._reactor, opened.add_libraries, wheels)
                stored = await self._store.read(choices.of, name)
                using = stored.changed(changes)
                setups.check(opened.package, self._config, using)
                if first:
                    check_runnable(opened.package)
                    await first()
                setup = self._setup(opened.package, using)
                await self._registry.swap(opened.package, setup, partial(before_switch, using))
            except Exception as error:
                if isinstance(error, PluginFailed):
                    self.failed.add(opened.digest)
                if not switched.called:
                    switched.errback()
                elif not isinstance(error, CancelledError):  # of which the caller knows
                    raise
            finally:
                if retiring:
                    await in_thread(self._reactor, retiring.close)

        swapping = Deferred.fromCoroutine(swap())
        await switched

    def _drop(self, name: str) -> None:
        async def drain(opened: OpenVersion) -> None:
            await self._registry.remove(name)
            await in_thread(self._reactor, opened.close)

        self._following.look_again(name)
        if opened := self._serving.pop(name, None):
            del self._choices[name]
            self.switched.notify(name)
            Deferred.fromCoroutine(drain(opened))


class _Superseded(FeedhostError):
    pass


async def _recorded(package: Package, declarations: Declarations) -> None:
    pass
