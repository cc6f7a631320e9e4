"""Works out what the file asks of each plugin. No plugin's code runs here."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from feedhost.actions import plugin_offers, plugin_settings
from feedhost.actions.core import Core
from feedhost.actions.setup import plugin_tables
from feedhost.actions.setup.difference import Difference
from feedhost.actions.setup.plugin_tables import FROM_A_FOLDER, Stored, as_text, flattened
from feedhost.actions.setup.reading import Table
from feedhost.actions.setup.references import Missing
from feedhost.formats.toml_text import spell, spell_key
from feedhost.net.urls import redact
from feedhost.plugin_host import permissions
from feedhost.problems import FeedhostError, Problem
from feedhost.sdk import settings
from feedhost.sdk.settings import SettingError
from feedhost.store.announcing import setup_rows
from feedhost.store.plugins import choices
from feedhost.store.plugins.choices import Choices
from feedhost.store.plugins.installs import Policy
from feedhost.updates import setups
from feedhost.updates.installer import Incoming
from feedhost.updates.offers import Offer


class Step(NamedTuple):
    name: str
    before: Stored
    chosen: Choices
    policy: Policy
    installing: tuple[Offer, Incoming] | None
    removing: bool


async def plan(core: Core, diff: Difference) -> list[Step]:
    stored = await core.store.read(plugin_tables.stored, core.config)
    remembered = await core.store.read(setup_rows.references)
    steps = []
    for name in sorted({*stored, *diff.file.plugins}):
        with diff.file.at("plugins", name):
            if not (before := stored.get(name)):
                before = plugin_tables.not_installed(name, await core.store.read(choices.of, name))
            planner = _Planner(core, diff, name, before, set(remembered))
            if step := await planner.step():
                steps.append(step)
    return steps


class _Planner:
    def __init__(
        self, core: Core, diff: Difference, name: str, before: Stored, remembered: set[str]
    ) -> None:
        self._core, self._diff, self._file, self._name = core, diff, diff.file, name
        self._before = self._plugin = before  # the latter as it is once installed
        self._remembered = remembered
        self._table: Table = diff.file.plugins.get(name, {"installed": False})
        self._subject, self._path = f"plugin {name}", ("plugins", name)

    async def step(self) -> Step | None:
        before, table, installing = self._before, self._table, None
        install, is_wanted = before.install, table.get("installed", True)
        removing = bool(install and not is_wanted)
        if removing and not self._diff.remove(self._subject, "installed"):
            if self._name not in self._file.plugins:
                return None
            removing = False
        if not is_wanted:
            for key in table.keys() & {"from", "policy", "version"}:
                self._file.note((*self._path, key), Problem("setup.not_installed"))
            if not (
                install or before.chosen.typed or before.chosen.allowed or before.chosen.denied
            ):
                await self._core.store.read(plugin_settings.subject, self._name)
        elif not install:
            installing = await self._offer()
        else:
            self._check_installed(install.version)
        if removing:
            self._plugin = before._replace(permissions=())
        policy = self._policy() if is_wanted else Policy(install.policy if install else Policy.AUTO)
        chosen = replace(self._permissions(bool(installing)), typed=self._typed())
        if is_wanted and (installing or chosen.typed != before.chosen.typed):
            found = setups.settings_of(self._name, self._plugin.declared, self._core.config, chosen)
            setups.refuse([*found.mistakes, *found.missing])
        if (
            installing
            or removing
            or chosen != before.chosen
            or (install and policy != install.policy)
        ):
            return Step(self._name, before, chosen, policy, installing, removing)
        return None

    async def _offer(self) -> tuple[Offer, Incoming]:
        core, name, table = self._core, self._name, self._table
        if table.get("from") == FROM_A_FOLDER:
            raise FeedhostError("setup.from_a_folder")
        offer, unheard = await plugin_offers.find(core, name, None, table.get("from"))
        self._diff.warnings += unheard
        if table.get("version", offer.version) != offer.version:
            problem = Problem("setup.other_version_offered", {"version": offer.version})
            self._file.note((*self._path, "version"), problem)
        async with core.installer.examine(incoming := await offer.get(core.reactor)) as package:
            self._plugin = self._before._replace(
                chosen=replace(self._before.chosen, is_known=True),
                declared=package.settings,
                permissions=tuple(package.permissions),
            )
        source = plugin_offers.source_in_words(offer)
        self._diff.add(self._subject, f"install {offer.version} from {source}")
        return offer, incoming

    def _check_installed(self, version: str) -> None:
        if self._table.get("version", version) != version:
            problem = Problem("setup.other_version", {"name": self._name, "version": version})
            self._file.note((*self._path, "version"), problem)
        source = self._table.get("from")
        if source and redact(source).rstrip("/") != (self._before.source or "").rstrip("/"):
            problem = Problem("setup.other_source", {"name": self._name})
            self._file.note((*self._path, "from"), problem)

    def _policy(self) -> Policy:
        install, word = self._before.install, self._table.get("policy")
        old = Policy(install.policy) if install else Policy.AUTO
        if word is None and "version" not in self._table:
            is_reset = old != Policy.AUTO and self._diff.remove(self._subject, f'policy = "{old}"')
            return Policy.AUTO if is_reset else old
        with self._file.at(*self._path, "policy"):
            word = (word or Policy.PINNED).lower()
            if word not in list(Policy):
                raise FeedhostError(
                    "setup.bad_policy", nearest=settings.nearest(word, list(Policy))
                )
            if "version" in self._table and word != Policy.PINNED:
                raise FeedhostError("setup.version_needs_pin")
            if word != old:
                self._diff.change(self._subject, f'policy = "{word}", was "{old}"')
            return Policy(word)
        return old

    def _permissions(self, installing: bool) -> Choices:
        """A denial ends only where the file allows the same."""
        chosen, granted, declared = (
            self._before.chosen,
            self._before.granted,
            self._plugin.permissions,
        )
        allow, deny = self._listed("allow", granted), self._listed("deny", granted)
        if both := sorted(allow & deny):
            raise FeedhostError("setup.allowed_and_denied", permission=both[0])
        if installing and (unsaid := sorted({*declared} - allow - deny - chosen.denied)):
            what = permissions.describe(unsaid[0])
            raise FeedhostError("setup.permission_unsaid", permission=unsaid[0], what=what)
        added = allow - setups.granted(() if installing else declared, chosen)
        denied = (deny & (granted | {permissions.NETWORK})) - chosen.denied
        for each in sorted(added):
            self._diff.add(self._subject, f"allow {each}: it may {permissions.describe(each)}")
        for each in sorted(denied):
            self._diff.change(self._subject, f"deny {each}")
        unlisted = sorted(chosen.allowed - allow - deny - {*declared})
        ended = {each for each in unlisted if self._diff.remove(self._subject, f"allow {each}")}
        if self._name not in self._file.plugins and chosen.denied & {permissions.NETWORK}:
            added = chosen.denied if self._diff.remove(self._subject, "deny network") else added
            return replace(chosen, allowed=chosen.allowed - ended, denied=chosen.denied - added)
        allowed = (chosen.allowed | (added - {*declared})) - denied - ended
        for each in sorted(deny):
            if wider := [w for w in sorted(allowed) if permissions.covers([w], [each])]:
                raise FeedhostError("plugins.still_allowed", name=self._name, wider=wider[0])
        return replace(chosen, allowed=allowed, denied=(chosen.denied | denied) - added)

    def _listed(self, key: str, granted: frozenset[str]) -> frozenset[str]:
        found = set()
        for at, text in enumerate(self._table.get(key, ())):
            with self._file.at(*self._path, key, at):
                if text.partition(":")[2][:1] not in ("", "/", "~"):
                    raise FeedhostError("setup.relative_path")
                found.add(permission := text if text in granted else permissions.parse(text))
                if key == "allow" and permission not in granted:
                    permissions.check_grantable(permission, self._core.home.path)
        return frozenset(found)

    def _typed(self) -> dict[str, str]:
        """The settings as `plugin set` keeps them."""
        before, wanted, named = self._before.values(), {}, set()
        for path, written in flattened(self._table.get("settings", {}), ()).items():
            named.add(path)
            with self._file.at(*self._path, "settings", *path):
                place = plugin_tables.place_of(self._name, path)
                missing: list[Problem] = []
                value = self._filled(written, before.get(path), place, missing)
                if missing:
                    raise Missing(missing)
                if path in before and as_text(value) == as_text(before[path]):
                    wanted[path] = before[path]
                    continue
                for inner, read in flattened(self._read(path, value)[1], path).items():
                    wanted[inner] = read
                    if inner not in before or spell(before[inner]) != spell(read):
                        self._check_free(inner)
                        shown = self._shown(inner, read, written != value)
                        (self._diff.change if inner in before else self._diff.add)(
                            self._subject, shown
                        )
        after = dict(wanted)
        for path, value in before.items():
            is_replaced = any(each[: len(path)] == path for each in (*wanted, *named))
            if not is_replaced and not self._diff.remove(self._subject, self._shown(path, value)):
                after[path] = value
        after = {p: value for p, value in after.items() if not plugin_tables.has_entries(after, p)}
        changed = {p[0] for p in {*before, *after} if spell(before.get(p)) != spell(after.get(p))}
        typed = self._before.chosen.typed
        typed = {k: text for k, text in typed.items() if settings.read_key(k)[0] not in changed}
        for path in (each for each in after if each[0] in changed):
            with self._file.at(*self._path, "settings", *path):
                typed[settings.spell_key(path)] = self._read(path, after[path])[0]
        return typed

    def _filled(self, written: Any, stored: Any, place: str, missing: list[Problem]) -> Any:
        if isinstance(written, list):
            old = dict(enumerate(stored)) if isinstance(stored, list) else {}
            return [
                self._filled(w, old.get(at), f"{place} {at}", missing)
                for at, w in enumerate(written)
            ]
        if isinstance(written, dict):
            old = stored if isinstance(stored, dict) else {}
            return {
                k: self._filled(w, old.get(k), f"{place} {k}", missing) for k, w in written.items()
            }
        if not isinstance(written, str):
            return written
        try:
            value = self._file.secrets.fill(written, [] if stored is None else [as_text(stored)])
        except Missing as error:
            missing += error.problems
            return written
        self._diff.remember(self._file.secrets.reference(place, written, value))
        return value

    def _read(self, path: tuple[str, ...], value: Any) -> tuple[str, Any]:
        """What to type for it, and what that is read as. Text will do for a number or a list."""
        spellings: Sequence[str] = list(dict.fromkeys((as_text(value), spell(value))))
        if len(spellings[0]) > plugin_settings.LONGEST or "\0" in spellings[0]:
            raise FeedhostError("plugins.unfit_value", most=plugin_settings.LONGEST)
        readings, mistake = [], None
        for typed in spellings:
            try:
                readings.append((typed, self._plugin.read(path, typed)))
            except SettingError as error:
                mistake = mistake or error
        if not readings:
            raise FeedhostError(Problem.quoting(str(mistake)))
        return next((each for each in readings if spell(each[1]) == spell(value)), readings[0])

    def _check_free(self, path: tuple[str, ...]) -> None:
        core, name = self._core, self._name
        if setups.overrides(core.config.plugins.get(name, {}), path):
            key = spell_key(*path)
            raise FeedhostError("plugins.set_in_config", name=name, key=key, path=core.home.config)

    def _shown(self, path: tuple[str, ...], value: Any, by_reference: bool = False) -> str:
        place = plugin_tables.place_of(self._name, path)
        was_referred = any(f"{each} ".startswith(f"{place} ") for each in self._remembered)
        is_secret = by_reference or was_referred or self._plugin.is_secret(path, value)
        return f"{spell_key(*path)} = {'***' if is_secret else spell(value)}"
