"""All that there is to know about a plugin, installed or not, without its secrets."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct
from sqlalchemy import Connection

from feedhost import wording
from feedhost.actions import plugin_offers, plugins
from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.language import _
from feedhost.net.tokens import HIDDEN
from feedhost.plugin_host import permissions
from feedhost.plugin_host.package import check_name, read_package
from feedhost.plugin_host.settings import masked
from feedhost.problems import FeedhostError
from feedhost.sdk import settings
from feedhost.sdk.settings import Declared
from feedhost.store.plugins import choices, installs, plugin_state, wheels
from feedhost.store.plugins.choices import Choices
from feedhost.store.plugins.installs import Origin
from feedhost.threads import in_thread
from feedhost.updates import bundle, offers, setups
from feedhost.updates.offers import Offer, ServerOffer
from feedhost.updates.stored_wheels import platform
from feedhost.updates.versions import described
from feedhost.wording import joined


class Setting(Struct, frozen=True):
    key: str
    type: str | None  # None if it is not declared
    help: str
    required: bool
    value: Any  # with its secrets hidden, or None if it has none
    set_by: Literal["feedhost.toml", "plugin set", "feedhost.toml and plugin set", "default"] | None
    secret: bool
    choices: list[Any]  # empty if any value of its type will do

    def __str__(self) -> str:
        if self.key == settings.ANY_OTHER:
            shown = _("any other key")
        elif self.set_by:
            places = wording.listed(self.set_by.split(" and "), "and")
            set_by = _("default") if self.set_by == "default" else places
            shown = f"{self.key} = {_as_json(self.value)} ({set_by})"
        elif self.required:
            shown = _("{key} (required, and not set)").format(key=self.key)
        else:
            shown = _("{key} (not set)").format(key=self.key)
        choices = ", ".join(map(str, self.choices))
        choices = choices and _("from {choices}").format(choices=choices)
        return joined((shown, self.type, choices, self.help), "; ")


class Permission(Struct, frozen=True):
    permission: str
    state: Literal["declared", "allowed", "denied"]

    def __str__(self) -> str:
        said = {
            "declared": _("{permission} (declared): it may {do}"),
            "allowed": _("{permission} (allowed): it may {do}"),
            "denied": _("{permission} (denied): it may not {do}"),
        }[self.state]
        return said.format(permission=self.permission, do=permissions.describe(self.permission))


class Info(Struct, frozen=True):
    name: str
    version: str
    description: str
    source: str
    policy: str | None  # None if it is not installed
    permissions: list[Permission]
    settings: list[Setting]
    requires: list[str]
    libraries: list[str]  # the wheels that travel with it
    notes: list[str]  # what needs an operator
    readme: str

    def facts(self) -> list[tuple[str, list[str]]]:
        """Under their headings."""
        state = _("not installed")
        if self.policy:
            policy = plugins.policy_in_words(self.policy)
            state = _("installed; updates: {policy}").format(policy=policy)
        names = ", ".join(self.requires)
        required = [_("requires {names}").format(names=names)] if names else []
        return [
            (f"{self.name} {self.version}", [self.description, *self.notes]),
            (_("Source"), [f"{self.source} ({state})"]),
            (_("Permissions"), list(map(str, self.permissions)) or [_("none")]),
            (_("Settings"), list(map(str, self.settings)) or [_("none")]),
            (_("Libraries"), [*required, *self.libraries] or [_("none")]),
        ]


async def info(core: Core, name: str, server: str | None = None) -> Info:
    """Of the installed version. With `server`, or if there is none, of what would be installed."""
    if not server and (found := await core.store.read(_of_installed, core.config, name)):
        return found
    offer, __ = await plugin_offers.find(core, name, None, server)
    return await _of_offer(core, offer)


async def info_of_folder(core: Core, folder: Path) -> Info:
    package = await in_thread(core.reactor, read_package, folder)
    return await _of_offer(core, offers.of_package(package, Origin.PATH))


def state(conn: Connection, config: Config, name: str, key: str | None = None) -> dict[str, Any]:
    """What looks like a secret is hidden. A removed plugin still has its state."""
    check_name(name)
    stored = plugin_state.everything(conn, name)
    if not stored:
        installs.get(conn, name)
    if key is not None and key not in stored:
        raise FeedhostError("plugins.no_such_state", name=name, key=key)
    theirs = setups.settings_of(name, None, config, choices.of(conn, name))
    values = {each: json.loads(text) for each, text in stored.items() if key in (None, each)}
    shown: dict[str, Any] = masked(values, theirs.values, theirs.hidden)
    return shown


def state_lines(values: dict[str, Any]) -> list[str]:
    return [f"{key} = {_as_json(value)}" for key, value in values.items()] or [
        _("It has no state.")
    ]


def _of_installed(conn: Connection, config: Config, name: str) -> Info | None:
    install = installs.everything(conn).get(name)
    if not (install and (version := installs.version(conn, install.digest))):
        return None
    package, chosen = described(install), choices.of(conn, name)
    sets = wheels.sets_of(conn, install.digest)
    carried = sets.get(platform()) or next(iter(sets.values()), [])
    [listed] = (each for each in plugins.listing(conn) if each.name == name)
    return Info(
        *(name, install.version, install.description),
        plugin_offers.origin_in_words(install.origin, install.server).shown(),
        install.policy,
        _permissions(package.permissions, chosen),
        _settings(name, package.settings, config, chosen),
        list(package.requires),
        [each[0] for each in carried],
        listed.notes,
        bundle.readme(version.bundle),
    )


async def _of_offer(core: Core, offer: Offer) -> Info:
    carried, notes, server = [], [], None
    if isinstance(offer, ServerOffer):
        details, server = offer.release.details, offer.source.url
        declared, requires = details.settings, details.requires
        # A site that an earlier release published has no details.
        readme = details.readme or await in_thread(
            core.reactor, bundle.readme, (await offer.get(core.reactor)).bundle
        )
        try:
            carried = [wheel.file for wheel in offer.release.wheels_here()]
        except FeedhostError as error:
            notes.append(error.shown())
    else:
        declared, requires = offer.package.settings, offer.package.requires
        readme = await in_thread(core.reactor, bundle.readme_in, offer.package.folder)
    chosen = await core.store.read(choices.of, offer.name)
    return Info(
        *(offer.name, offer.version, offer.description),
        *(plugin_offers.origin_in_words(offer.origin, server).shown(), None),
        _permissions(offer.permissions, chosen),
        _settings(offer.name, declared, core.config, chosen),
        list(requires),
        carried,
        notes,
        readme,
    )


def _permissions(declared: Iterable[str], chosen: Choices) -> list[Permission]:
    found = {
        **{each: Permission(each, "allowed") for each in chosen.allowed},
        **{each: Permission(each, "declared") for each in declared},
        **{each: Permission(each, "denied") for each in chosen.denied & {permissions.NETWORK}},
    }
    return [found[each] for each in sorted(found)]


def _settings(name: str, declared: Declared, config: Config, chosen: Choices) -> list[Setting]:
    theirs = setups.settings_of(name, declared, config, chosen)
    written = config.plugins.get(name, {})
    paths = map(settings.read_key, chosen.typed)
    typed = {path[0] for path in paths if not setups.overrides(written, path)}
    found = []
    for key in {**(declared or {}), **theirs.values}:
        declaration, value = settings.declaration_of(declared, key), theirs.values.get(key)
        if secret := any(settings.is_secret(each, key) for each in (declared, chosen.known)):
            value = _hidden(value)
        elif declared is None:
            [value] = masked({key: value}, theirs.values, theirs.hidden).values()
        else:
            value = masked(value, {}, theirs.hidden)
        places = ["feedhost.toml"] * (key in written) + ["plugin set"] * (key in typed)
        set_by: Any = None if value is None else " and ".join(places) or "default"
        about = (declaration.get("type"), declaration.get("help", ""))
        required, options = settings.is_required(declared, key), declaration.get("choices", [])
        found.append(Setting(key, *about, required, value, set_by, secret, options))
    return found


def _hidden(value: Any) -> Any:
    """A table's names are shown, since commands need them."""
    if isinstance(value, dict):
        return {name: _hidden(inner) for name, inner in value.items()}
    return value if value in (None, []) else HIDDEN


def _as_json(value: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
