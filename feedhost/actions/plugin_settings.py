"""Changing a plugin's settings, and checking those of all plugins."""

from collections.abc import Collection
from difflib import get_close_matches

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.language import _
from feedhost.plugin_host.package import advertised, bundled, check_name
from feedhost.problems import FeedhostError, Problem
from feedhost.sdk import settings
from feedhost.sdk.settings import Declared, SettingError
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.choices import Choices
from feedhost.store.plugins.installs import Install
from feedhost.updates import setups
from feedhost.updates.versions import described

LONGEST = 2**16  # characters of a key and its value
_ALIKE = 0.8  # how near one name must be to another to be taken for a typo


class Findings(Struct, frozen=True):
    mistakes: list[Problem]
    doubts: list[Problem]  # likely mistakes about plugins that are not installed
    notes: list[Problem]


class Subject(Struct, frozen=True):
    """The plugin that a command names, which need not be installed."""

    install: Install | None
    declared: Declared
    chosen: Choices


class Changed(Struct, frozen=True):
    name: str
    key: str
    is_set: bool
    in_effect: bool  # False until a version that has the setting is installed

    def __str__(self) -> str:
        if not self.is_set:
            said = _("Unset {key} for {name}")
        elif self.in_effect:
            said = _("Set {key} for {name}")
        else:
            said = _("Set {key} for {name}; it applies once a version that has it is installed")
        return said.format(key=self.key, name=self.name)


def subject(conn: Connection | None, name: str) -> Subject:
    """Refuses a name that looks like a typo of a plugin's."""
    check_name(name)
    installed = installs.everything(conn) if conn else {}
    chosen = choices.of(conn, name) if conn else Choices()
    if install := installed.get(name):
        return Subject(install, described(install).settings, chosen)
    local = advertised() | bundled()
    if name in local:
        return Subject(None, local[name].settings if chosen.known is None else chosen.known, chosen)
    if not chosen.is_known and (near := _near(name, {*installed, *local})):
        raise FeedhostError("plugins.near_name", name=name, near=near)
    return Subject(None, chosen.known, chosen)


def check(conn: Connection | None, config: Config) -> Findings:
    """`conn` is None where there is no database yet."""
    found = Findings([], [], [])
    installed = installs.everything(conn) if conn else {}
    for name, install in installed.items():
        chosen = subject(conn, name).chosen
        theirs = setups.settings_of(name, described(install).settings, config, chosen)
        found.mistakes.extend([*theirs.mistakes, *theirs.missing])
        found.notes.extend(
            Problem("plugins.unused_setting", {"name": name, "version": install.version, "key": k})
            for k in theirs.unused
        )
        found.notes.extend(
            Problem("plugins.config_wins", {"name": name, "key": key})
            for key in chosen.typed
            if setups.overrides(config.plugins.get(name, {}), settings.read_key(key))
        )
    for name in sorted(config.plugins.keys() - installed.keys()):
        try:
            waiting = subject(conn, name)
        except FeedhostError as error:
            near = error.problem.facts.get("near")
            is_sure = near in installed and near not in config.plugins
            problem = Problem("plugins.wrong_written", {"name": name}, error.problem)
            (found.mistakes if is_sure else found.doubts).append(problem)
        else:
            theirs = setups.settings_of(name, waiting.declared, config, waiting.chosen)
            found.doubts.extend(theirs.mistakes)
            found.notes.append(Problem("plugins.section_waits", {"name": name}))
    return found


def check_section(conn: Connection, config: Config, name: str) -> None:
    """Refuse to install a plugin whose section in the config seems to be misspelled."""
    others = config.plugins.keys() - installs.everything(conn).keys()
    if name in config.plugins or not (alike := [each for each in others if _near(each, [name])]):
        return
    for other in sorted({*alike} - (advertised() | bundled()).keys()):
        if not choices.of(conn, other).is_known:
            cause = Problem("plugins.near_name", {"name": other, "near": name})
            raise FeedhostError("plugins.wrong_written", cause, name=other)


async def is_secret(core: Core, name: str, key: str) -> bool:
    found, path = await core.store.read(subject, name), _path(key)
    return any(settings.is_secret(each, path[0]) for each in (found.declared, found.chosen.known))


async def set_(core: Core, name: str, key: str, typed: str) -> Changed:
    found, path = await core.store.read(subject, name), _path(key)
    key = settings.spell_key(path)
    if len(key + typed) > LONGEST or not _is_text(key + typed):
        raise FeedhostError("plugins.unfit_value", most=LONGEST)
    try:
        settings.read_value(
            setups.declared_anywhere(found.declared, found.chosen, path), path, typed
        )
    except SettingError as error:
        raise FeedhostError("plugin_host.note", error.problem, name=name) from None
    if setups.overrides(core.config.plugins.get(name, {}), path):
        raise FeedhostError("plugins.set_in_config", name=name, key=key, path=core.home.config)
    changes = dict.fromkeys(_within(found.chosen, path)) | {key: typed}
    after = setups.settings_of(name, found.declared, core.config, found.chosen.changed(changes))
    await _change(core, name, found, changes, after)
    return Changed(name, key, True, bool(found.install) and path[0] not in after.unused)


async def unset(core: Core, name: str, key: str) -> Changed:
    found, path = await core.store.read(subject, name), _path(key)
    key = settings.spell_key(path)
    if not (changes := dict.fromkeys(_within(found.chosen, path))):
        if setups.overrides(core.config.plugins.get(name, {}), path):
            raise FeedhostError("plugins.set_in_config", name=name, key=key, path=core.home.config)
        keys = ", ".join(sorted(found.chosen.typed)) or "none"
        raise FeedhostError("plugins.not_set", name=name, key=key, keys=keys)
    after = setups.settings_of(name, found.declared, core.config, found.chosen.changed(changes))
    if found.install and any(each.facts["key"] == path[0] for each in after.missing):
        raise FeedhostError("plugins.cannot_unset", name=name, key=key)
    await _change(core, name, found, changes, after)
    return Changed(name, key, False, bool(found.install))


async def _change(
    core: Core, name: str, found: Subject, changes: dict[str, str | None], after: setups.Settings
) -> None:
    from feedhost.actions.plugin_sync import wait_for_daemons

    if found.install and not (after.mistakes or after.missing):
        try:
            await core.installer.change_settings(name, changes)
        except FeedhostError as error:
            raise FeedhostError("plugins.nothing_changed", error) from None
    else:  # It cannot be tried yet, and several mistakes are mended one at a time.
        await core.store.write(choices.change_settings, name, changes)
    await wait_for_daemons(core, name)


def _path(key: str) -> tuple[str, ...]:
    try:
        return settings.read_key(key)
    except SettingError as error:
        raise FeedhostError(error.problem) from None


def _within(chosen: Choices, path: tuple[str, ...]) -> list[str]:
    return [key for key in chosen.typed if settings.read_key(key)[: len(path)] == path]


def _is_text(text: str) -> bool:
    """A shell can pass bytes that are not UTF-8."""
    return "\0" not in text and text.encode(errors="replace").decode() == text


def _near(name: str, names: Collection[str]) -> str | None:
    return next(iter(get_close_matches(name.lower(), names, 1, _ALIKE)), None)
