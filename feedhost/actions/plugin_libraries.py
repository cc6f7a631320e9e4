"""Getting a version's wheels into the database: from its update server, or else with pip.

Only the command line passes `use_pip`, since a daemon contacts no package index.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from feedhost.actions.core import Core
from feedhost.plugin_host.package import Package, check_runnable, missing_requirements
from feedhost.problems import FeedhostError
from feedhost.store.plugins import installs
from feedhost.store.plugins.installs import Install, Origin, Version
from feedhost.threads import in_thread
from feedhost.updates import setups
from feedhost.updates.offers import Offer, ServerOffer
from feedhost.updates.stored_wheels import NoWheels, wheels_for
from feedhost.updates.versions import described

if TYPE_CHECKING:
    from feedhost.updates.wheels import Wheel


async def fetch(
    core: Core, offer: Offer, package: Package, digest: str, seen: Install | None, use_pip: bool
) -> None:
    """A version that gets no wheels has the environment's libraries."""
    if isinstance(offer, ServerOffer):
        await _download(core, offer, digest)
        return
    if not package.requires:
        return
    missing = await in_thread(core.reactor, missing_requirements, package)
    if offer.origin != Origin.PATH and (not missing or await _reuse(core, package, digest, seen)):
        return
    if not use_pip:
        raise FeedhostError("plugins.needs_pip", name=package.name, missing=", ".join(missing))
    try:
        await _resolve(core, package, digest)
    except FeedhostError as unresolved:
        if not await _reuse(core, package, digest, seen):
            try:
                await in_thread(core.reactor, check_runnable, package)
            except FeedhostError as unmet:
                setups.refuse([unresolved.problem, unmet.problem])


async def refit(core: Core, seen: Install, found: Sequence[Offer], use_pip: bool) -> bool:
    """After a move to another platform or Python. True if the installed version needed it."""

    def unfit(conn: Connection, digest: str | None) -> tuple[Version, NoWheels] | None:
        try:
            wheels_for(conn, seen.name, digest or "")
        except NoWheels as error:
            version = installs.version(conn, digest or "")
            return (version, error) if version else None
        return None

    async def mend(digest: str | None) -> bool:
        if not (lacking := await core.store.read(unfit, digest)):
            return False
        version, error = lacking
        for offer in found:
            if isinstance(offer, ServerOffer) and offer.digest == digest:
                await _download(core, offer, version.digest)
                return True
        if not use_pip:  # A server lists only its newest version.
            raise error
        await _resolve(core, described(version), version.digest)
        return True

    with suppress(FeedhostError):  # A rollback would say so.
        await mend(seen.previous)
    if mended := await mend(seen.digest):
        await core.store.write(installs.revise, seen.name)
    return mended


async def _download(core: Core, offer: ServerOffer, digest: str) -> None:
    async def get(wheel: "Wheel") -> Callable[[int, int], bytes]:
        return (await offer.server.download_wheel(wheel)).read

    if wheels := offer.release.wheels_here():
        await core.installer.wheels.add(offer.name, digest, wheels, get)


async def _resolve(core: Core, package: Package, digest: str) -> None:
    from feedhost.updates.resolving import for_this_machine

    found = await in_thread(core.reactor, for_this_machine, package, core.home.path / "libraries")

    async def get(wheel: "Wheel") -> Callable[[int, int], bytes]:
        return partial(_read, found[wheel])

    await core.installer.wheels.add(package.name, digest, list(found), get)


async def _reuse(core: Core, package: Package, digest: str, seen: Install | None) -> bool:
    """Share the installed version's wheels, if it has any and requires the same."""

    async def gone(wheel: "Wheel") -> Callable[[int, int], bytes]:
        raise FeedhostError("updates.superseded")

    if seen and set(described(seen).requires) == set(package.requires):
        with suppress(NoWheels):
            if wheels := await core.store.read(wheels_for, seen.name, seen.digest):
                await core.installer.wheels.add(package.name, digest, wheels, gone)
                return True
    return False


def _read(path: Path, start: int, most: int) -> bytes:
    with path.open("rb") as file:
        file.seek(start)
        return file.read(most)
