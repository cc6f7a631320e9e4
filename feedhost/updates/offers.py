"""The versions that can be had: bundled, from installed packages, and on update servers."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from msgspec import Struct
from packaging.version import Version

from feedhost.plugin_host.package import API, Package, advertised, bundled
from feedhost.reactor import Reactor
from feedhost.store.plugins.installs import Origin
from feedhost.threads import in_thread
from feedhost.updates.bundle import pack
from feedhost.updates.installer import Incoming
from feedhost.updates.sources import Source

if TYPE_CHECKING:
    from feedhost.updates.manifest import Release
    from feedhost.updates.server import UpdateServer

_FINDERS = {Origin.BUNDLED: bundled, Origin.PACKAGE: advertised}


class _Offer(Struct, frozen=True):
    name: str
    version: str
    description: str
    changes: str | None
    permissions: tuple[str, ...]  # as listed. Only the bundle's own count
    origin: Origin
    fits: bool  # this feedhost's plugin API
    digest: str | None  # where it is known before the bundle is had


class LocalOffer(_Offer, frozen=True):
    package: Package

    async def get(self, reactor: Reactor) -> Incoming:
        bundle = await in_thread(reactor, pack, self.package.folder)
        return Incoming(bundle, self.name, self.version, self.origin)


class ServerOffer(_Offer, frozen=True):
    source: Source
    server: "UpdateServer"
    release: "Release"

    async def get(self, reactor: Reactor) -> Incoming:
        bundle, source = await self.server.download(self.release), self.source
        return Incoming(
            bundle, self.name, self.version, self.origin, source.url, source.fingerprint
        )


Offer = LocalOffer | ServerOffer


def of_package(package: Package, origin: Origin) -> Offer:
    described = (package.name, package.version, package.description, package.changes)
    return LocalOffer(*described, package.permissions, origin, package.api == API, None, package)


def on_this_machine(origins: Collection[str] = tuple(_FINDERS)) -> list[Offer]:
    return [
        of_package(package, origin)
        for origin, find in _FINDERS.items()
        if origin in origins
        for package in find().values()
    ]


async def on_server(source: Source, server: "UpdateServer") -> list[Offer]:
    def offer(each: "Release") -> Offer:
        listed = (each.name, each.version, each.description, each.changes, each.details.permissions)
        fits = API in each.apis
        return ServerOffer(*listed, Origin.SERVER, fits, each.sha256, source, server, each)

    return list(map(offer, await server.releases()))


def best(offers: Iterable[Offer]) -> Offer | None:
    """The newest that can run here, or else the newest. Of equals, the first."""
    return max(offers, key=lambda offer: (offer.fits, Version(offer.version)), default=None)


def is_newer(version: str, than: str) -> bool:
    return Version(version) > Version(than)
