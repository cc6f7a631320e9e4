"""Installing a plugin, which grants the permissions that it declares.

A failure raises `FeedhostError` and leaves the old version serving. `install` takes only names:
`install_folder` runs code that nobody signed, so only the command line may reach it.
"""

from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from feedhost.actions import plugin_libraries, plugin_offers, plugin_settings
from feedhost.actions.core import Core
from feedhost.actions.plugin_sync import wait_for_daemons
from feedhost.language import _
from feedhost.plugin_host import permissions
from feedhost.plugin_host.package import API, check_runnable, read_package
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.installs import Install, Origin, Policy
from feedhost.threads import in_thread
from feedhost.updates import offers, setups
from feedhost.updates.bundle import digest
from feedhost.updates.installer import Incoming
from feedhost.updates.offers import Offer
from feedhost.wording import joined


class Taken(Struct, frozen=True):
    """What an operator should know of a version that was just installed."""

    granted: list[str] = []  # of the permissions that it declares
    denied: list[str] = []
    unused: list[str] = []  # settings that have a value, and that it does not have

    def notes(self) -> list[Problem]:
        return [
            *(
                Problem("plugin_news.granted", {"permission": each}, permissions.meaning(each))
                for each in self.granted
            ),
            *(Problem("plugin_news.denied", {"permission": each}) for each in self.denied),
            *(Problem("plugin_news.unused", {"key": each}) for each in self.unused),
        ]

    def sentences(self) -> list[str]:
        return [each.shown() for each in self.notes()]


class Installed(Struct, frozen=True):
    name: str
    version: str
    source: Problem
    taken: Taken | None  # None if it was installed already
    unheard: list[Problem] = []  # why some update servers could not be asked

    def __str__(self) -> str:
        facts = {"name": self.name, "version": self.version}
        if not self.taken:
            return _("{name} {version} is installed already").format(**facts)
        done = _("Installed {name} {version} from {source}").format(
            **facts, source=self.source.shown()
        )
        unheard = (
            _("Not every server was heard: {problem}").format(problem=each.shown())
            for each in self.unheard
        )
        return joined([done, *self.taken.sentences(), *unheard], ". ")


async def install(
    core: Core, name: str, server: str | None = None, use_pip: bool = False
) -> Installed:
    """The newest version on offer, even one that was rolled back."""
    seen = (await core.store.read(installs.everything)).get(name)
    offer, unheard = await plugin_offers.find(core, name, seen, server)
    if seen and offers.is_newer(seen.version, offer.version):
        raise FeedhostError(unheard[0] if unheard else downgrade(seen, offer))
    if seen and seen.policy == Policy.PINNED and seen.version != offer.version:
        raise FeedhostError(pinned(seen, offer))
    policy = seen.policy if seen else Policy.AUTO
    if seen and (seen.origin, seen.policy) == (Origin.PATH, Policy.ASK):
        policy = Policy.AUTO
    return await _install(core, offer, seen, policy, use_pip, unheard)


async def install_folder(core: Core, folder: Path) -> Installed:
    offer = offers.of_package(await in_thread(core.reactor, read_package, folder), Origin.PATH)
    seen = (await core.store.read(installs.everything)).get(offer.name)
    # What the server offers under this name may be another plugin, or lack the operator's changes.
    keep = seen and (seen.origin == Origin.PATH or seen.policy == Policy.PINNED)
    return await _install(core, offer, seen, seen.policy if seen and keep else Policy.ASK, True, [])


async def take(
    core: Core,
    offer: Offer,
    incoming: Incoming,
    seen: Install | None,
    policy: str,
    agreed: Collection[str],
    use_pip: bool,
) -> Taken:
    """Switch to a version, unless its own plugin.toml declares more than was `agreed` to."""
    name = offer.name
    async with core.installer.examine(incoming) as package:
        if more := sorted(set(package.permissions) - set(agreed)):
            raise FeedhostError("plugins.unlisted_permission", name=name, more=", ".join(more))
        if package.api != API:
            check_runnable(package)
        await core.store.write(choices.note_declared, name, package.settings)
        chosen = await core.store.read(choices.of, name)
        if not seen:
            await core.store.read(plugin_settings.check_section, core.config, name)
        setups.check(package, core.config, chosen)
        await plugin_libraries.fetch(core, offer, package, digest(incoming.bundle), seen, use_pip)
        await core.installer.install(incoming, seen, policy)
    declared = set(package.permissions)
    return Taken(
        sorted(declared - chosen.denied),
        sorted(declared & chosen.denied),
        setups.settings_of(name, package.settings, core.config, chosen).unused,
    )


async def _install(
    core: Core,
    offer: Offer,
    seen: Install | None,
    policy: str,
    use_pip: bool,
    unheard: list[Problem],
) -> Installed:
    incoming, taken = await offer.get(core.reactor), None
    wanted = (digest(incoming.bundle), incoming.origin, incoming.server)
    is_there = seen and (seen.digest, seen.origin, seen.server) == wanted
    if seen and is_there:
        await plugin_libraries.refit(core, seen, [offer], use_pip)
    if not (seen and is_there and not seen.problem and await core.installer.can_run(seen.name)):
        taken = await take(core, offer, incoming, seen, policy, offer.permissions, use_pip)
        await wait_for_daemons(core, offer.name)
    source = plugin_offers.source_in_words(offer)
    return Installed(offer.name, offer.version, source, taken, unheard)


def pinned(seen: Install, offer: Offer) -> Problem:
    return Problem(
        "actions.plugin_pinned",
        {"name": seen.name, "version": seen.version, "offered": offer.version},
    )


def downgrade(seen: Install, offer: Offer) -> Problem:
    return Problem(
        "actions.plugin_downgrade",
        {"name": seen.name, "version": seen.version, "offered": offer.version},
        plugin_offers.source_in_words(offer),
    )
