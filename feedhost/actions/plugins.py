"""Listing, installing, updating, rolling back and removing plugins.

A failure raises `FeedhostError` and leaves the old version serving. `install` takes only names:
`install_folder` runs code that nobody signed, so only the command line may reach it.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection
from twisted.internet.threads import deferToThread

from feedhost.actions.core import Core
from feedhost.plugin_host.package import check_name, read_package
from feedhost.problems import FeedhostError, Problem
from feedhost.store.plugins import installs
from feedhost.store.plugins.installs import SERVER, Install, Origin, Policy
from feedhost.updates import offers
from feedhost.updates.bundle import digest
from feedhost.updates.offers import Offer

log = logging.getLogger(__name__)

_FROM = {
    Origin.BUNDLED: Problem("actions.from_bundled"),
    Origin.PACKAGE: Problem("actions.from_package"),
    Origin.SERVER: Problem("actions.from_server"),
    Origin.PATH: Problem("actions.from_path"),
}
_POLICY_MEANS = {
    Policy.AUTO: "{name} is updated automatically",
    Policy.ASK: "{name} waits for `plugin update {name}`; the owners hear of each new version",
    Policy.PINNED: "{name} is pinned at {version}",
}


class Listed(Struct, frozen=True):
    name: str
    version: str
    description: str
    origin: str
    policy: str
    available: str | None  # a newer version, as of the last check
    previous: str | None  # the version that a rollback returns to
    error: str | None  # why the last update failed


class Available(Struct, frozen=True):
    name: str
    version: str
    description: str
    origin: str


class Outcome(Struct, frozen=True):
    name: str  # empty for the update server
    # "waiting" is "offered" once the owners have heard of it.
    state: Literal["updated", "current", "offered", "waiting", "held", "failed"]
    text: str


class NotOnOffer(FeedhostError):
    pass


def is_path(text: str) -> bool:
    return "/" in text or text.startswith((".", "~"))


def listing(conn: Connection) -> list[Listed]:
    return [
        Listed(
            *(each.name, each.version, each.description, each.origin, each.policy),
            *(each.available, each.previous_version, each.error),
        )
        for each in installs.everything(conn).values()
    ]


def server_error(conn: Connection) -> Problem | None:
    """Why the last check of the update server failed, if it did."""
    return installs.problem_of(conn, SERVER)


def set_policy(conn: Connection, name: str, policy: Policy) -> str:
    changed = installs.set_policy(conn, name, policy)
    return _POLICY_MEANS[policy].format(name=name, version=changed.version)


async def available(core: Core) -> list[Available]:
    """What could be installed and is not."""
    found, _ = await _everything_on_offer(core)
    names = {offer.name for offer in found} - set(await core.store.read(installs.everything))
    chosen = (offers.best(o for o in found if o.name == name) for name in sorted(names))
    return [Available(o.name, o.version, o.description, o.origin.value) for o in chosen if o]


async def install(core: Core, name: str) -> str:
    """The newest version on offer, even one that was rolled back."""
    check_name(name)
    found, server_failure = await _everything_on_offer(core, name)
    offer = offers.best(each for each in found if each.name == name)
    if not offer:
        names = ", ".join(sorted({each.name for each in found})) or "none"
        raise NotOnOffer("actions.plugin_not_on_offer", name=name, names=names)
    seen = (await core.store.read(installs.everything)).get(name)
    if seen and offers.is_newer(seen.version, offer.version):
        raise server_failure or FeedhostError(_downgrade(seen, offer))
    if seen and seen.policy == Policy.PINNED and seen.version != offer.version:
        raise FeedhostError(_pinned(seen, offer))
    policy = seen.policy if seen else Policy.AUTO
    if seen and (seen.origin, seen.policy) == (Origin.PATH, Policy.ASK):
        policy = Policy.AUTO
    return await _install(core, offer, seen, policy)


async def install_folder(core: Core, folder: Path) -> str:
    offer = offers.of_package(await deferToThread(read_package, folder), Origin.PATH)
    seen = (await core.store.read(installs.everything)).get(offer.name)
    # What the server offers under this name may be another plugin, or lack the operator's changes.
    keep = seen and (seen.origin == Origin.PATH or seen.policy == Policy.PINNED)
    return await _install(core, offer, seen, seen.policy if seen and keep else Policy.ASK)


async def update(
    core: Core,
    names: Sequence[str] = (),
    *,
    unattended: bool = False,
    tell_owners: bool = False,
    second_look: bool = False,
) -> list[Outcome]:
    """Update these plugins, or else all whose policy is automatic. Failures are outcomes.

    With `tell_owners`, a daemon passes each new failure on to them. With `second_look` the caller
    will check again soon, so the update server's failure is not yet recorded.
    """
    if names:
        chosen = [await core.store.read(installs.get, name) for name in dict.fromkeys(names)]
    else:
        chosen = list((await core.store.read(installs.everything)).values())
    if not chosen:
        return []
    found = await deferToThread(offers.on_this_machine, {each.origin for each in chosen})
    outcomes, failure = [], None
    try:
        found += await _on_server(core)
    except FeedhostError as error:
        failure = error.problem
        outcomes.append(Outcome(SERVER, "failed", str(failure)))
    if not (failure and second_look):
        await core.store.write(installs.note_trouble, SERVER, failure, not tell_owners)
    for seen in chosen:
        theirs = [
            o for o in found if o.name == seen.name and o.origin in (seen.origin, Origin.SERVER)
        ]
        if failure and not any(offers.is_newer(o.version, seen.version) for o in theirs):
            continue
        try:
            outcomes.append(await _update(core, seen, theirs, bool(names), unattended))
        except FeedhostError as error:
            problem = Problem(
                "actions.plugin_not_updated",
                {"name": seen.name, "version": seen.version},
                error.problem,
            )
            await core.store.write(installs.note_trouble, seen.name, problem, not tell_owners)
            outcomes.append(Outcome(seen.name, "failed", str(problem)))
    return outcomes


async def rollback(core: Core, name: str) -> str:
    seen = await core.store.read(installs.get, name)
    await core.installer.roll_back(seen)
    if seen.version == seen.previous_version:
        return f"Rolled {name} back to the earlier copy of {seen.version}"
    return f"Rolled {name} back to {seen.previous_version}; updates will skip {seen.version}"


async def remove(core: Core, name: str) -> str:
    removed = await core.installer.remove(name)
    return f"Removed {name} {removed.version}; its state is kept in case it is installed again"


async def _update(
    core: Core, seen: Install, found: list[Offer], named: bool, unattended: bool
) -> Outcome:
    name = seen.name
    refused = await core.store.read(installs.refused, name)
    newer = [offer for offer in found if offers.is_newer(offer.version, seen.version)]
    offer = offers.best(each for each in newer if each.version not in refused)
    version = offer.version if offer else None
    news = version != seen.available and await core.store.write(
        installs.note_available, name, version
    )
    if not offer:
        if skipped := offers.best(newer):
            return Outcome(
                name,
                "held",
                f"{name} stays at {seen.version}, since {skipped.version} was rolled back; "
                f"`plugin install {name}` tries it again",
            )
        older = offers.best(found)
        served = older and seen.origin == Origin.SERVER
        if older and served and offers.is_newer(seen.version, older.version):
            raise FeedhostError(_downgrade(seen, older))
        if seen.problem and seen.served in (None, seen.digest):
            await core.store.write(installs.note_trouble, name, None)
        return Outcome(name, "current", f"{name} {seen.version} is up to date")
    if seen.policy == Policy.PINNED:
        return Outcome(name, "held", str(_pinned(seen, offer)))
    if seen.policy == Policy.ASK and not named:
        text = (
            f"{name} {offer.version} is available{_note(offer)}. Take it with: plugin update {name}"
        )
        return Outcome(name, "offered" if news else "waiting", text)
    if unattended and seen.problem and offer.digest in core.installer.failed:
        return Outcome(name, "failed", str(seen.problem))
    bundle = await offer.get_bundle()
    await core.installer.install(bundle, offer.origin, (name, offer.version), seen, seen.policy)
    text = f"Updated {name} from {seen.version} to {offer.version}{_note(offer)}"
    return Outcome(name, "updated", text)


async def _install(core: Core, offer: Offer, seen: Install | None, policy: str) -> str:
    bundle = await offer.get_bundle()
    label = f"{offer.name} {offer.version}"
    if seen and (seen.digest, seen.origin, seen.problem) == (digest(bundle), offer.origin, None):
        return f"{label} is installed already"
    await core.installer.install(bundle, offer.origin, (offer.name, offer.version), seen, policy)
    return f"Installed {label} from {_FROM[offer.origin]}"


async def _everything_on_offer(
    core: Core, wanted: str | None = None
) -> tuple[list[Offer], FeedhostError | None]:
    found = await deferToThread(offers.on_this_machine)
    try:
        return found + await _on_server(core), None
    except FeedhostError as error:
        if wanted and not any(offer.name == wanted for offer in found):
            raise
        log.warning("only the plugins on this machine are on offer: %s", error)
        return found, error


async def _on_server(core: Core) -> list[Offer]:
    if not core.config.updates.url:
        return []
    from feedhost.updates.server import UpdateServer

    url, root = core.config.updates.url, Path(core.config.updates.root)
    server = UpdateServer(core.reactor, core.fetcher.client, url, root, core.home)
    return await offers.on_server(server)


def _note(offer: Offer) -> str:
    return f": {' '.join(offer.changes.split()).rstrip('.')}" if offer.changes else ""


def _pinned(seen: Install, offer: Offer) -> Problem:
    return Problem(
        "actions.plugin_pinned",
        {"name": seen.name, "version": seen.version, "offered": offer.version},
    )


def _downgrade(seen: Install, offer: Offer) -> Problem:
    return Problem(
        "actions.plugin_downgrade",
        {"name": seen.name, "version": seen.version, "offered": offer.version},
        _FROM[offer.origin],
    )
