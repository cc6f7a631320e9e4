"""Granting a plugin more than it declares, and withdrawing any of it."""

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.actions.plugin_settings import subject
from feedhost.language import _
from feedhost.plugin_host import permissions
from feedhost.plugin_host.permissions import NETWORK, UNCONFINED
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import choices, installs
from feedhost.store.plugins.installs import Origin
from feedhost.updates import setups
from feedhost.updates.versions import described


class Decided(Struct, frozen=True):
    name: str
    permission: str
    allowed: bool
    is_installed: bool

    def __str__(self) -> str:
        if self.is_installed:
            # Translators: {do} is such as "read and run /srv".
            said = _("{name} may {do}") if self.allowed else _("{name} may not {do}")
        elif self.allowed:
            said = _("Once it is installed, {name} may {do}")
        else:
            said = _("Once it is installed, {name} may not {do}")
        return said.format(name=self.name, do=permissions.describe(self.permission))


async def allow(core: Core, name: str, text: str, beyond_network: bool = False) -> Decided:
    """Only the command line passes `beyond_network`, since an owner need not own the machine."""
    permission = permissions.parse(text)
    if permission != NETWORK and not beyond_network:
        raise FeedhostError("plugins.only_on_command_line", name=name, permission=text)
    permissions.check_grantable(permission, core.home.path)

    def write(conn: Connection) -> Decided:
        install = subject(conn, name).install
        choices.decide(conn, name, permission, True)
        if install and install.asks:
            asks = " ".join(each for each in install.asks.split() if each != permission)
            installs.note_available(conn, name, install.available, asks or None)
        return Decided(name, permission, True, bool(install))

    return await _in_effect(core, await core.store.write(write))


async def deny(core: Core, name: str, text: str) -> Decided:
    permission = permissions.parse(text)

    def write(conn: Connection) -> Decided:
        found = subject(conn, name)
        install, allowed = found.install, found.chosen.allowed
        granted = setups.granted(described(install).permissions if install else (), found.chosen)
        wider = [
            each for each in granted - {permission} if permissions.covers([each], [permission])
        ]
        if wider:
            raise FeedhostError("plugins.still_allowed", name=name, wider=wider[0])
        if permission not in (NETWORK, *allowed):
            has = ", ".join(sorted(granted)) or "none"
            raise FeedhostError("plugins.never_allowed", name=name, permission=permission, has=has)
        choices.decide(conn, name, permission, False)
        installs.end_probation(conn, name)  # If it crashes now, the update is not to blame.
        return Decided(name, permission, False, bool(install))

    return await _in_effect(core, await core.store.write(write))


def confinement_notes(conn: Connection | None) -> list[Problem]:
    """If this machine cannot confine plugins, why not, and which therefore do not run."""
    if not (cause := permissions.why_not_confining()):
        return []
    stopped = (
        Problem("plugins.cannot_run_unconfined", {"name": name})
        for name, install in (installs.everything(conn) if conn else {}).items()
        if install.origin != Origin.BUNDLED and UNCONFINED not in subject(conn, name).chosen.allowed
    )
    return [Problem("plugins.cannot_confine", cause=cause), *stopped]


async def _in_effect(core: Core, decided: Decided) -> Decided:
    from feedhost.actions.plugin_sync import wait_for_daemons

    await wait_for_daemons(core, decided.name)
    return decided
