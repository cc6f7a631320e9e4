"""Keeps the plugins that this process serves the same as those that the database records.

A version is recorded, bundle and all, in one transaction between its self-check and the switch
to it. So a crash at any step leaves the old version or the new one, whole.
"""

import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import msgspec
from sqlalchemy import Connection
from twisted.internet.defer import CancelledError, Deferred, DeferredLock
from twisted.internet.threads import deferToThreadPool

from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.plugin_host.package import API, Package, read_package
from feedhost.plugin_host.registry import Declarations, PluginFailed, Registry
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.threads import Store
from feedhost.store.plugins import installs
from feedhost.store.plugins.installs import Install, Origin, Policy, Version
from feedhost.updates import limits
from feedhost.updates.cache import Unpacked

log = logging.getLogger(__name__)

T = TypeVar("T")
_Record = Callable[[Package, Declarations], Awaitable[object]]


class Installer:
    def __init__(
        self, reactor: Reactor, home: Home, config: Config, store: Store, registry: Registry
    ) -> None:
        # Digests that did not start here. Only a person's request tries them again.
        self.failed: set[str] = set()
        self._reactor = reactor
        self._home = home
        self._config = config
        self._cache = home.plugins
        self._store = store
        self._registry = registry
        self._serving: dict[str, Unpacked] = {}
        self._stuck: dict[str, tuple[str, float]] = {}  # installs that could not be followed
        self._troubled: set[str] = set()  # those whose recorded trouble is that
        self._changing: dict[str, DeferredLock] = defaultdict(DeferredLock)  # by plugin

    @property
    def serving(self) -> set[str]:
        return set(self._serving)

    def forget_failures(self) -> None:
        self.failed.clear()
        self._stuck.clear()

    def reconfigure(self, config: Config) -> None:
        self._config = config
        for name in self._serving:
            self._registry.reconfigure(name, self._setup(name))

    def _setup(self, name: str) -> Setup:
        settings = self._config.plugins.get(name, {})
        return Setup(settings, home=self._home.path, ca_file=self._config.ca_file)

    async def load(self) -> None:
        """Serve what is installed, without starting any of it."""
        for package, declarations, unpacked in await self._store.read(self._unpack_installed):
            self._registry.register(package, self._setup(package.name), declarations)
            self._serving[package.name] = unpacked

    async def install(
        self,
        bundle: bytes,
        origin: Origin,
        listed: tuple[str, str],
        seen: Install | None,
        policy: str = Policy.AUTO,
    ) -> None:
        """Switch from `seen` to a verified bundle, which must hold the listed name and version."""

        async def record(package: Package, declarations: Declarations) -> None:
            version = _version(package, declarations, origin, bundle, unpacked.digest)
            await self._store.write(installs.record, version, seen, policy, self._reactor.seconds())

        async with self._changing[listed[0]]:
            unpacked = await self._in_thread(Unpacked, self._cache, bundle)
            await self._switch(unpacked, listed, record)

    async def roll_back(self, seen: Install, trouble: Problem | None = None) -> None:
        def record(conn: Connection) -> None:
            installs.roll_back(conn, seen)
            installs.note_trouble(conn, seen.name, trouble)

        if not seen.previous:
            raise FeedhostError("updates.no_earlier_version", name=seen.name, version=seen.version)
        async with self._changing[seen.name]:
            await self._switch_to_stored(seen.previous, lambda *_: self._store.write(record))

    async def remove(self, name: str) -> Install:
        async with self._changing[name]:
            removed = await self._store.write(installs.remove, name)
            self._drop(name)
        return removed

    async def follow(self, name: str) -> None:
        """Catch up with what commands and other daemons have recorded of a plugin."""
        async with self._changing[name]:
            if install := (await self._store.read(installs.everything)).get(name):
                await self._follow(install)
            else:
                self._drop(name)

    async def crashing(self, package: Package, cause: Problem) -> None:
        """Roll back a version that keeps crashing, if it is new."""
        seen = (await self._store.read(installs.everything)).get(package.name)
        if not (seen and seen.previous and seen.digest.startswith(package.folder.name)):
            return
        if self._reactor.seconds() - seen.since < limits.PROBATION:
            trouble = Problem(
                "updates.rolled_back",
                {"name": seen.name, "version": seen.version, "previous": seen.previous_version},
                cause,
            )
            await self.roll_back(seen, trouble)

    async def _follow(self, install: Install) -> None:
        name, serving = install.name, self._serving.get(install.name)
        if not serving or serving.digest != install.digest:
            if self._stuck.get(name) == (install.digest, install.since):
                return
            try:
                await self._switch_to_stored(install.digest, _recorded_already)
            except (StoreError, _Superseded):
                raise
            except FeedhostError as error:
                trouble = Problem("updates.switch_failed", {"name": name}, error.problem)
                await self._store.write(installs.note_trouble, name, trouble)
                self._stuck[name] = (install.digest, install.since)
                self._troubled.add(name)
                return
            if name in self._troubled:
                await self._store.write(installs.note_trouble, name, None)
        self._troubled.discard(name)
        if install.served != install.digest:
            await self._store.write(installs.note_served, name, install.digest)

    async def _switch_to_stored(self, digest: str, record: _Record) -> None:
        version = await self._store.read(installs.version, digest)
        if not version:
            raise _Superseded("updates.superseded")
        unpacked = await self._in_thread(Unpacked, self._cache, version.bundle)
        await self._switch(unpacked, (version.plugin, version.version), record)

    async def _switch(self, unpacked: Unpacked, listed: tuple[str, str], record: _Record) -> None:
        """Return once new calls go to this version. The old one drains in the background."""
        switched: Deferred[None] = Deferred(lambda _: swapping.cancel())
        retiring: Unpacked | None = unpacked

        async def before_switch(package: Package, declarations: Declarations) -> None:
            nonlocal retiring
            await record(package, declarations)
            retiring = self._serving.get(package.name)
            self._serving[package.name] = unpacked
            self.failed.discard(unpacked.digest)
            self._reactor.callLater(0, lambda: None if switched.called else switched.callback(None))

        async def swap() -> None:
            try:
                package = await self._in_thread(read_package, unpacked.folder)
                if (package.name, package.version) != listed:
                    raise FeedhostError(
                        "updates.other_plugin_in_bundle", name=package.name, version=package.version
                    )
                await self._registry.swap(
                    package, self._setup(package.name), partial(before_switch, package)
                )
            except Exception as error:
                if isinstance(error, PluginFailed):
                    self.failed.add(unpacked.digest)
                if not switched.called:
                    switched.errback()
                elif not isinstance(error, CancelledError):  # of which the caller knows
                    raise
            finally:
                if retiring:
                    await self._in_thread(retiring.close)

        swapping = Deferred.fromCoroutine(swap())
        await switched

    def _drop(self, name: str) -> None:
        async def drain(unpacked: Unpacked) -> None:
            await self._registry.remove(name)
            await self._in_thread(unpacked.close)

        if unpacked := self._serving.pop(name, None):
            Deferred.fromCoroutine(drain(unpacked))

    async def _in_thread(self, work: Callable[..., T], *arguments: Any) -> T:
        pool = self._reactor.getThreadPool()
        return await deferToThreadPool(self._reactor, pool, work, *arguments)

    def _unpack_installed(self, conn: Connection) -> list[tuple[Package, Declarations, Unpacked]]:
        loaded = []
        for install in installs.everything(conn).values():
            if not (version := installs.version(conn, install.digest)):
                continue
            try:
                unpacked = Unpacked(self._cache, version.bundle)
            except FeedhostError as error:
                log.error("the %s plugin is not loaded: %s", install.name, error)
                continue
            fields = msgspec.json.decode(version.manifest)
            package = Package(**fields, folder=unpacked.folder)
            if package.api == API:
                declarations = msgspec.json.decode(version.declarations, type=Declarations)
                loaded.append((package, declarations, unpacked))
            else:
                unpacked.close()
                log.warning(
                    "%s is for another plugin API: run feedhost plugin update", package.name
                )
        return loaded


class _Superseded(FeedhostError):
    pass


async def _recorded_already(package: Package, declarations: Declarations) -> None:
    pass


def _version(
    package: Package, declarations: Declarations, origin: Origin, bundle: bytes, digest: str
) -> Version:
    fields = msgspec.structs.asdict(package)
    del fields["folder"], fields["libraries"], fields["is_bundled"]
    manifest, declared = (msgspec.json.encode(each).decode() for each in (fields, declarations))
    described = (package.version, package.description, origin.value)
    return Version(package.name, digest, *described, manifest, declared, bundle)
