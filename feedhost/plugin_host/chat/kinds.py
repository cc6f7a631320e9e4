"""Finds the plugin that serves a `[chat.NAME]`, and holds the settings to what it declared."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakSet

from feedhost.chat.kinds import KINDS, OtherKind, scheme_of
from feedhost.chat.network import Listener, RemoteNetwork
from feedhost.config import Config
from feedhost.config.settings import ChatSettings
from feedhost.net.tls import Trust
from feedhost.plugin_host.registry import Registry
from feedhost.plugin_host.supervisor import Supervisor
from feedhost.problems import FeedhostError, Problem
from feedhost.query.patterns import compile_hook_pattern
from feedhost.reactor import Reactor
from feedhost.room import Room
from feedhost.sdk.declarations import Hook

if TYPE_CHECKING:
    from feedhost.plugin_host.chat.network import PluginNetwork


class DeclaredKind(OtherKind):
    def __init__(self, hook: Hook) -> None:
        self.own_keys = (*hook.keys, *(f"{key}_file" for key in hook.keys))
        self.room_pattern, self.room_example = hook.rooms
        self.owner_pattern, self.owner_example = hook.owners

    def fits(self, pattern: str, name: str) -> bool:
        return bool(compile_hook_pattern(pattern).fullmatch(name))

    def own_mistakes(self, settings: ChatSettings) -> Iterator[tuple[str, Problem]]:
        if settings.password and "password" not in self.own_keys:
            yield "password", Problem("chat.unused_key")


class AllKinds:
    """Opens any network: one of feedhost's own, or a plugin's."""

    def __init__(self, reactor: Reactor, registry: Registry) -> None:
        self._reactor = reactor
        self._registry = registry
        self._open: WeakSet[PluginNetwork] = WeakSet()
        registry.changed.add(self._plugins_changed)

    def check(self, config: Config) -> None:
        """Raise if a network lacks its plugin, or has settings that the plugin cannot use."""
        for name, settings in config.chat.items():
            if scheme_of(settings) not in KINDS:
                self._find(name, settings)

    def check_room(self, config: Config, room: Room) -> None:
        """Raise if the plugin of its network has declared that no room is named so."""
        settings = config.chat.get(room.network)
        for _, hook in self._registry.hooks.of_kind("network"):
            if settings and hook.name == scheme_of(settings):
                DeclaredKind(hook).check_room(room.name)

    def open(
        self, name: str, settings: ChatSettings, listener: Listener, trust: Trust
    ) -> RemoteNetwork:
        if kind := KINDS.get(scheme_of(settings)):
            return kind.open(self._reactor, name, settings, listener, trust)
        from feedhost.plugin_host.chat.network import PluginNetwork

        find = partial(self._find, name, settings)
        self._open.add(network := PluginNetwork(self._reactor, name, settings, listener, find))
        return network

    def _plugins_changed(self) -> None:
        for network in self._open:
            network.plugins_changed()

    def _find(self, name: str, settings: ChatSettings) -> tuple[Supervisor, Hook]:
        scheme = scheme_of(settings)
        for supervisor, hook in self._registry.hooks.of_kind("network"):
            if hook.name == scheme:
                for key, problem in DeclaredKind(hook).mistakes(settings):
                    raise FeedhostError("config.at_key", problem, key=f"chat.{name}.{key}")
                return supervisor, hook
        raise FeedhostError("plugin_host.network_needs_plugin", network=name, scheme=scheme)
