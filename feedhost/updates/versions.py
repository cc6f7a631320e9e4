"""One version of a plugin: as the database describes it, and unpacked with its libraries."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from feedhost.config.home import Home
from feedhost.plugin_host.package import Package, read_package
from feedhost.problems import FeedhostError
from feedhost.store.plugins.installs import Install, Origin, Version
from feedhost.updates.cache import Unpacked

if TYPE_CHECKING:
    from feedhost.updates.libraries import Libraries, Read
    from feedhost.updates.wheels import Wheel


def manifest_of(package: Package) -> str:
    fields = msgspec.structs.asdict(package)
    del fields["folder"], fields["libraries"], fields["is_bundled"]
    return msgspec.json.encode(fields).decode()


def described(stored: Install | Version, folder: Path = Path()) -> Package:
    """Its plugin.toml, without unpacking anything."""
    fields = msgspec.json.decode(stored.manifest)
    return Package(**fields, folder=folder, is_bundled=stored.origin == Origin.BUNDLED)


class OpenVersion:
    """Its folders stay until it is closed. Opening and closing block."""

    def __init__(self, home: Home, bundle: bytes, read: "Read") -> None:
        self._unpacked = Unpacked(home.plugins, bundle)
        self.digest = self._unpacked.digest
        self.folder = self._unpacked.folder
        self.package: Package
        self.is_whole = True  # False if its libraries could not be had
        self._cache = home.path / "libraries"
        self._read = read
        self._libraries: Libraries | None = None

    @classmethod
    def of_bundle(
        cls, home: Home, bundle: bytes, read: "Read", origin: str, listed: tuple[str, str]
    ) -> "OpenVersion":
        """The bundle must hold the listed name and version."""
        opened = cls(home, bundle, read)
        try:
            package = read_package(opened.folder)
            if (package.name, package.version) != listed:
                raise FeedhostError(
                    "updates.other_plugin_in_bundle", name=package.name, version=package.version
                )
        except BaseException:
            opened.close()
            raise
        opened.package = replace(package, is_bundled=origin == Origin.BUNDLED)
        return opened

    @classmethod
    def of_stored(cls, home: Home, version: Version, read: "Read") -> "OpenVersion":
        opened = cls(home, version.bundle, read)
        opened.package = described(version, opened.folder)
        return opened

    def add_libraries(self, wheels: Sequence["Wheel"]) -> None:
        if wheels:
            from feedhost.updates.libraries import Libraries

            self._libraries = Libraries(self._cache, wheels, self._read)
            self.package = replace(self.package, libraries=self._libraries.folders)

    def is_as(self, origin: str, wheels: Sequence["Wheel"]) -> bool:
        """One bundle can be installed again from elsewhere, or with other libraries."""
        ours = self._libraries.wheels if self._libraries else ()
        return set(ours) == set(wheels) and self.package.is_bundled == (origin == Origin.BUNDLED)

    def close(self) -> None:
        self._unpacked.close()
        if self._libraries:
            self._libraries.close()
