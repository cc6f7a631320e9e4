"""Plugins as the file has them: where each is from, its policy, permissions and settings."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection

from feedhost.actions.setup.hiding import Hider
from feedhost.config import Config
from feedhost.formats.toml_text import spell, spell_key
from feedhost.net.urls import redact
from feedhost.plugin_host.package import advertised, bundled
from feedhost.plugin_host.permissions import NETWORK
from feedhost.plugin_host.settings import masked
from feedhost.sdk import settings
from feedhost.sdk.settings import Declared, SettingError
from feedhost.store.announcing import setup_rows
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.choices import Choices
from feedhost.store.plugins.installs import Install, Origin, Policy
from feedhost.updates import setups, sources
from feedhost.updates.versions import described

FROM_A_FOLDER = "folder"

Values = dict[tuple[str, ...], Any]  # by the path of each setting, or entry of a table


class Stored(NamedTuple):
    install: Install | None = None
    chosen: Choices = Choices()
    declared: Declared = None
    permissions: tuple[str, ...] = ()  # that it declares
    source: str | None = None  # None for what `plugin install NAME` finds by itself

    @property
    def granted(self) -> frozenset[str]:
        return setups.granted(self.permissions, self.chosen)

    def read(self, path: tuple[str, ...], typed: str) -> Any:
        declared = setups.declared_anywhere(self.declared, self.chosen, path)
        return settings.read_value(declared, path, typed)

    def values(self) -> Values:
        found: Values = {}
        for path, typed in sorted((settings.read_key(k), v) for k, v in self.chosen.typed.items()):
            try:
                found |= flattened(self.read(path, typed), path)
            except SettingError:
                found[path] = typed
        return {path: value for path, value in found.items() if not has_entries(found, path)}

    def is_secret(self, path: tuple[str, ...], value: Any) -> bool:
        """Nothing is known of the settings of a plugin that has never been seen."""
        if self.declared is None and not (self.install or self.chosen.is_known):
            return True
        if any(settings.is_secret(each, path[0]) for each in (self.declared, self.chosen.known)):
            return True
        named = {".".join(path): value}
        return bool(masked(named, named, ()) != named)


def flattened(value: Any, path: tuple[str, ...]) -> Values:
    """A table whose very keys hold secrets is one value."""
    if not (isinstance(value, dict) and value) or (path and _has_secret_keys(value)):
        return {path: value} if path else {}
    return {p: v for key, inner in value.items() for p, v in flattened(inner, (*path, key)).items()}


def has_entries(values: Values, path: tuple[str, ...]) -> bool:
    return values[path] == {} and any(each[: len(path)] == path != each for each in values)


def as_text(value: Any) -> str:
    """What a reference to the value stands for."""
    return value if isinstance(value, str) else spell(value)


def place_of(name: str, path: tuple[str, ...]) -> str:
    return f"plugin {name} {spell_key(*path)}"


def stored(conn: Connection, config: Config) -> dict[str, Stored]:
    installed, found = installs.everything(conn), {}
    trusted = sources.trusted(conn, config)
    for name in sorted({*installed, *setup_rows.plugins_with_choices(conn)}):
        chosen = choices.of(conn, name)
        if not (install := installed.get(name)):
            found[name] = not_installed(name, chosen)
            continue
        package, server = described(install), sources.source_of(install, trusted)
        source = FROM_A_FOLDER if install.origin == Origin.PATH else None
        if install.server and not (server and server.is_configured):
            source = server.shown if server else redact(install.server)
        found[name] = Stored(install, chosen, package.settings, tuple(package.permissions), source)
    return found


def not_installed(name: str, chosen: Choices) -> Stored:
    local = None if chosen.known is not None else (advertised() | bundled()).get(name)
    return Stored(None, chosen, local.settings if local else chosen.known)


def tables(
    conn: Connection, config: Config, hider: Hider
) -> Iterator[tuple[tuple[str, ...], dict[str, Any]]]:
    for name, plugin in stored(conn, config).items():
        install = plugin.install
        pairs = {
            "from": plugin.source,
            "policy": install and install.policy != Policy.AUTO and install.policy,
            "version": install and install.policy == Policy.PINNED and install.version,
            "allow": sorted(plugin.granted),
            "deny": sorted(plugin.chosen.denied & {NETWORK}),
        }
        shown: dict[str, Any] = {key: value for key, value in pairs.items() if value}
        values = plugin.values()
        if install or shown or values:
            yield ("plugins", name), ({} if install else {"installed": False}) | shown
        if values:
            yield (
                ("plugins", name, "settings"),
                {
                    spell_key(*path): _hidden(hider, plugin, name, path, values[path])
                    for path in sorted(values)
                },
            )


def _hidden(hider: Hider, plugin: Stored, name: str, path: tuple[str, ...], whole: Any) -> Any:
    def hide(value: Any, place: str, where: tuple[str, ...]) -> Any:
        if isinstance(value, list):
            return [hide(each, f"{place} {at}", where) for at, each in enumerate(value)]
        if isinstance(value, dict) and not _has_secret_keys(value):
            return {key: hide(each, f"{place} {key}", (*where, key)) for key, each in value.items()}
        # In a table, only text is read back from a reference.
        is_whole = len(where) == 1 and value is whole and plugin.declared is not None
        if not (isinstance(value, str | dict) or is_whole):
            return value
        text = as_text(value)
        is_secret = isinstance(value, dict) or plugin.is_secret(where, value)
        if not (is_secret or isinstance(value, str) or hider.remembers(place)):
            return value
        return hider.text(place, text, is_secret, "plugin", name, *where)

    return hide(whole, place_of(name, path), path)


def _has_secret_keys(table: dict[str, Any]) -> bool:
    return any(masked(key, {"": key}, ()) != key for key in table)
