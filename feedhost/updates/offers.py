"""The versions that can be had: bundled, from installed packages, and on the update server."""

from collections.abc import Awaitable, Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from packaging.version import Version
from twisted.internet.threads import deferToThread

from feedhost.plugin_host.package import API, Package, advertised, bundled
from feedhost.store.plugins.installs import Origin
from feedhost.updates.bundle import pack

if TYPE_CHECKING:
    from feedhost.updates.server import UpdateServer

_FINDERS = {Origin.BUNDLED: bundled, Origin.PACKAGE: advertised}


class Offer(Struct, frozen=True):
    name: str
    version: str
    description: str
    changes: str | None
    origin: Origin
    fits: bool  # this feedhost's plugin API
    get_bundle: Callable[[], Awaitable[bytes]]
    digest: str | None = None  # where it is known before the bundle is had


def of_package(package: Package, origin: Origin) -> Offer:
    described = (package.name, package.version, package.description, package.changes)
    return Offer(
        *described, origin, package.api == API, partial(deferToThread, pack, package.folder)
    )


def on_this_machine(origins: Collection[str] = tuple(_FINDERS)) -> list[Offer]:
    return [
        of_package(package, origin)
        for origin, find in _FINDERS.items()
        if origin in origins
        for package in find().values()
    ]


async def on_server(server: "UpdateServer") -> list[Offer]:
    return [
        Offer(
            *(each.name, each.version, each.description, each.changes),
            Origin.SERVER,
            API in each.apis,
            partial(server.download, each),
            each.sha256,
        )
        for each in await server.releases()
    ]


def best(offers: Iterable[Offer]) -> Offer | None:
    """The newest that can run here, or else the newest. Of equals, the first."""
    return max(offers, key=lambda offer: (offer.fits, Version(offer.version)), default=None)


def is_newer(version: str, than: str) -> bool:
    return Version(version) > Version(than)
