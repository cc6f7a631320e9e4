"""From a plugin's declarations, the config and the operator's choices to what it runs with."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.config.settings import CHAT_FILE_KEYS
from feedhost.plugin_host.package import Package
from feedhost.plugin_host.settings import secrets_in
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError, Problem
from feedhost.sdk import settings
from feedhost.sdk.settings import ANY_OTHER, Declared, SettingError
from feedhost.store.plugins.choices import Choices


class Settings(Struct, frozen=True):
    """One version's settings."""

    values: dict[str, Any]  # those that it can use, with its defaults
    hidden: frozenset[str]  # the secrets among them
    mistakes: list[Problem]
    missing: list[Problem]
    unused: list[str]  # keys that only another of its versions has


def settings_of(name: str, declared: Declared, config: Config, choices: Choices) -> Settings:
    """A key of another version is no mistake, so that it can be set before an update needs it."""
    written, mistakes = config.plugins.get(name, {}), []
    values: dict[str, Any] = {}
    keys = {key: settings.read_key(key) for key in choices.typed}
    named = {*written, *(path[0] for path in keys.values())}
    unused = sorted(k for k in named if not _has(declared, k) and _has(choices.known or {}, k))
    for key, path in sorted(keys.items(), key=lambda each: each[1]):
        if path[0] in unused or overrides(written, path):
            continue
        try:
            reading = declared if declared is not None else declared_anywhere(None, choices, path)
            value = settings.read_value(reading, path, choices.typed[key])
        except SettingError as error:
            cause = error.problem
            mistakes.append(Problem("plugins.wrong_typed", {"name": name, "key": key}, cause))
        else:
            for inner in reversed(path):
                value = {inner: value}
            values = _merged(values, value)
    for key, value in written.items():
        if key in unused:
            continue
        if wrong := settings.mistakes(declared, {key: value}):
            cause = wrong[0]
            mistakes.append(Problem("plugins.wrong_written", {"name": name}, cause))
        else:
            values = _merged(values, {key: value})
    missing = [
        Problem("plugins.setting_missing", {"name": name, "key": key})
        for key in settings.missing(declared, dict.fromkeys(named))
    ]
    hidden = secrets_in(declared, values) | secrets_in(choices.known, values)
    return Settings(settings.with_defaults(declared, values), hidden, mistakes, missing, unused)


def declared_anywhere(declared: Declared, choices: Choices, path: tuple[str, ...]) -> Declared:
    """What a key that is typed is read by: this version's declarations, or else another's."""
    if declared is None:
        return choices.known if _has(choices.known or {}, path[0]) else None
    return declared if _has(declared, path[0]) else {**(choices.known or {}), **declared}


def overrides(written: dict[str, Any], path: tuple[str, ...]) -> bool:
    """Whether the config file has its own value for this key."""
    value: Any = written
    for name in path:
        if not isinstance(value, dict):
            return True
        if name not in value:
            return False
        value = value[name]
    return True


def check(package: Package, config: Config, choices: Choices) -> None:
    found = settings_of(package.name, package.settings, config, choices)
    refuse([*found.mistakes, *found.missing])


def refuse(problems: list[Problem]) -> None:
    if problems:
        raise FeedhostError(Problem.chain("plugins.and_also", problems))


def granted(declared: Iterable[str], choices: Choices) -> frozenset[str]:
    """A version is only ever installed or tried once what it declares has been agreed to."""
    return (choices.allowed | set(declared)) - choices.denied


def setup_of(package: Package, home: Home, config: Config, choices: Choices) -> Setup:
    found = settings_of(package.name, package.settings, config, choices)
    return Setup(
        found.values,
        granted(package.permissions, choices),
        home.path,
        config.ca_file,
        found.hidden,
        secret_files(home, config),
    )


def secret_files(home: Home, config: Config) -> frozenset[str]:
    files = [getattr(chat, key) for chat in config.chat.values() for key in CHAT_FILE_KEYS]
    files.append(config.web.oidc and config.web.oidc.client_secret_file)
    return frozenset(str(home.path / Path(file).expanduser()) for file in files if file)


def _has(declared: Declared, key: str) -> bool:
    return declared is None or key in declared or ANY_OTHER in declared


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
