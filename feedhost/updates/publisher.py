"""A static site of signed plugins.

The site may have been on a web host, so nothing in it is signed again before it is verified.
"""

import fcntl
import os
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace
from packaging.version import Version
from securesystemslib.signer import Signer
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp

from feedhost.plugin_host.package import read_package
from feedhost.problems import FeedhostError, Problem
from feedhost.updates import details, index_page, limits, manifest
from feedhost.updates.bundle import digest
from feedhost.updates.cache import Unpacked, write_whole
from feedhost.updates.details import Details, SiteDetails, SiteSettings
from feedhost.updates.keys import ROLES, Keys
from feedhost.updates.layout import FIRST_ROOT, INDEX, METADATA, trust_command
from feedhost.updates.manifest import Release
from feedhost.updates.site_wheels import SiteWheels

_UNNAMED = SiteSettings()


class Site:
    def __init__(self, folder: Path, keys: Path, days: float = limits.FRESH_DAYS) -> None:
        """`days` is how long the site stays valid after each change."""
        if keys.resolve().is_relative_to(folder.resolve()):
            raise FeedhostError("updates.keys_inside_site", keys=keys, folder=folder)
        self.expires = _after(days)
        self._folder = folder
        self._keys = Keys(keys)
        self._pending: dict[str, bytes] = {}
        self.warnings: list[Problem] = []

    def init(self, settings: SiteSettings = _UNNAMED) -> str:
        """Returns the command that trusts the new site."""
        for path in (self._folder / FIRST_ROOT, *map(self._keys.path, ROLES)):
            if path.exists():
                raise FeedhostError("updates.site_exists", path=path)
        self._folder.mkdir(parents=True, exist_ok=True)
        signers = {name: self._keys.draft(name) for name in ROLES}
        root = Root(consistent_snapshot=False)
        first_root = self._stage_root(root, signers, [])
        targets = Targets()
        self._stage_listing(targets, [], settings)
        self._stage_targets(targets, signers["code"])
        self._stage_freshness(Snapshot(), Timestamp(), signers["refresh"])
        self._pending[FIRST_ROOT] = first_root
        self._write(adopting=signers)
        return trust_command(settings.url, first_root)

    def add(
        self, bundles: Sequence[tuple[Release, bytes]], named: SiteSettings = _UNNAMED
    ) -> list[str]:
        """Publish these with their wheels, and return the paths of those that are new or changed.

        What is `named` holds for the site from now on.
        """
        with self._changing() as root, tempfile.TemporaryDirectory() as downloads:
            code, refresh = self._keys.load("code", root), self._keys.load("refresh", root)
            targets = self._verified_targets(root)
            given = {key: value for key, value in asdict(named).items() if value}
            settings = replace(self._details(targets).site, **given)
            wheels = SiteWheels(settings, Path(downloads), self.warnings)
            listed, added = self._listed(targets), []
            for release, bundle in bundles:
                same = _published(release, listed)
                sets = wheels.sets_for(release, same.details.libraries if same else ())
                release = replace(release, details=replace(release.details, libraries=sets))
                if not same or sets != same.details.libraries:
                    added.append(release.path)
                listed = [e for e in listed if (e.name, e.apis) != (release.name, release.apis)]
                listed.append(release)
                self._stage_target(targets, release.path, bundle)
            for wheel in wheels.files:
                targets.targets[wheel.path] = TargetFile(
                    wheel.size, {"sha256": wheel.sha256}, wheel.path
                )
            self._stage_listing(targets, listed, settings)
            targets.version = _following(targets.version)
            self._stage_targets(targets, code)
            self._stage_freshness(*self._next_freshness(), refresh)
            write_whole({self._folder / each.path: path for each, path in wheels.files.items()})
            self._write()
        return added

    def refresh(self) -> None:
        with self._changing() as root:
            signer = self._keys.load("refresh", root)
            lasting = min(root.expires, self._verified_targets(root).expires)
            if lasting < self.expires:
                raise FeedhostError("updates.signatures_end", day=lasting.date())
            self._stage_freshness(*self._next_freshness(), signer)
            self._write()

    def rotate(self, names: Collection[str]) -> None:
        """Replace these keys. Of those that are replaced, only the root key has to be at hand."""
        with self._changing() as root:
            old_root = self._keys.load("root", root)
            signers = {name: self._keys.load(name, root) for name in ROLES if name not in names}
            targets = self._verified_targets(root)
            signers |= {name: self._keys.draft(name) for name in names}
            root.version += 1
            targets.version = _following(targets.version)
            self._stage_root(root, signers, [old_root] if "root" in names else [])
            self._stage_targets(targets, signers["code"])
            self._stage_freshness(*self._next_freshness(), signers["refresh"])
            self._write(adopting=names)

    @contextmanager
    def _changing(self) -> Iterator[Root]:
        if not (self._folder / FIRST_ROOT).is_file():
            raise FeedhostError("updates.not_a_site", folder=self._folder)
        lock = os.open(self._folder, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self._newest_root()
        finally:
            os.close(lock)
            self._pending.clear()

    def _newest_root(self) -> Root:
        root = self._read("1.root", Root)
        while (self._folder / _path(name := f"{root.signed.version + 1}.root")).exists():
            newer = self._read(name, Root)
            if newer.signed.version != root.signed.version + 1:
                raise self._altered(_path(name))
            self._verify(root.signed, "root", newer, name)
            root = newer
        self._verify(root.signed, "root", root, f"{root.signed.version}.root")
        # Whoever forges a whole chain could list our keys in it beside their own.
        if any(len(role.keyids) != 1 for role in root.signed.roles.values()):
            raise self._altered(_path(f"{root.signed.version}.root"))
        return root.signed  # type: ignore[no-any-return]

    def _verified_targets(self, root: Root) -> Targets:
        targets = self._read("targets", Targets)
        self._verify(root, "targets", targets, "targets")
        return targets.signed  # type: ignore[no-any-return]

    def _listed(self, targets: Targets) -> list[Release]:
        described = self._details(targets).releases
        return [
            replace(each, details=described.get(each.path) or self._details_in_bundle(each))
            for each in manifest.read(self._verified(targets, manifest.FILE))
        ]

    def _details(self, targets: Targets) -> SiteDetails:
        if details.FILE not in targets.targets:
            return SiteDetails()
        return details.read(self._verified(targets, details.FILE))

    def _details_in_bundle(self, release: Release) -> Details:
        """For a site that was published without details."""
        with suppress(OSError, FeedhostError), tempfile.TemporaryDirectory() as folder:
            bundle = (self._folder / release.path).read_bytes()
            if digest(bundle) == release.sha256:
                with closing(Unpacked(Path(folder), bundle)) as unpacked:
                    return details.of_package(read_package(unpacked.folder))
        return Details()

    def _verified(self, targets: Targets, path: str) -> bytes:
        try:
            document = (self._folder / path).read_bytes()
            targets.targets[path].verify_length_and_hashes(document)
        except (FileNotFoundError, RepositoryError):
            raise self._altered(path) from None
        return document

    def _next_freshness(self) -> tuple[Snapshot, Timestamp]:
        version = _following(self._read("timestamp", Timestamp).signed.version)
        return Snapshot(version), Timestamp(version)

    def _read(self, name: str, kind: type) -> Metadata[Any]:
        try:
            metadata: Metadata[Any] = Metadata.from_bytes(self._content(_path(name)))
        except RepositoryError:
            raise self._altered(_path(name)) from None
        if not isinstance(metadata.signed, kind):
            raise self._altered(_path(name))
        return metadata

    def _content(self, path: str) -> bytes:
        return self._pending.get(path) or (self._folder / path).read_bytes()

    def _verify(self, root: Root, role: str, metadata: Metadata[Any], name: str) -> None:
        if not root.get_verification_result(role, metadata.signed_bytes, metadata.signatures):
            raise self._altered(_path(name))

    def _altered(self, path: str) -> FeedhostError:
        return FeedhostError("updates.site_altered", path=self._folder / path)

    def _stage_root(self, root: Root, signers: dict[str, Any], retiring: list[Signer]) -> bytes:
        for name, signer in signers.items():
            for role in ROLES[name]:
                for keyid in list(root.roles[role].keyids):
                    root.revoke_key(keyid, role)
                root.add_key(signer.public_key, role)
        root.expires = _after(limits.SIGNED_DAYS)
        return self._stage(f"{root.version}.root", root, signers["root"], *retiring)

    def _stage_listing(
        self, targets: Targets, listed: list[Release], settings: SiteSettings
    ) -> None:
        """Sign the manifest, and stop signing what it does not list."""
        wanted = {release.path for release in listed}
        sets = (each for release in listed for each in release.details.libraries)
        wanted |= {wheel.path for each in sets for wheel in each.wheels}
        targets.targets = {path: t for path, t in targets.targets.items() if path in wanted}
        described = SiteDetails(settings, {release.path: release.details for release in listed})
        for path, document, most in (
            (manifest.FILE, manifest.write(listed), limits.MANIFEST),
            (details.FILE, details.write(described), limits.DETAILS),
        ):
            if len(document) > most:
                raise FeedhostError("updates.target_too_large", path=path, megabytes=most >> 20)
            self._stage_target(targets, path, document)
        if index_page.is_ours(self._folder / INDEX):
            first_root = self._content(_path("1.root"))
            self._pending[INDEX] = index_page.render(listed, settings.url, first_root)

    def _stage_target(self, targets: Targets, path: str, content: bytes) -> None:
        targets.targets[path] = TargetFile.from_data(path, content)
        self._pending[path] = content

    def _stage_targets(self, targets: Targets, signer: Signer) -> None:
        targets.expires = _after(limits.SIGNED_DAYS)
        self._stage("targets", targets, signer)

    def _stage_freshness(self, snapshot: Snapshot, timestamp: Timestamp, signer: Signer) -> None:
        snapshot.expires = timestamp.expires = self.expires
        version = self._read("targets", Targets).signed.version
        targets = MetaFile.from_data(version, self._content(_path("targets")), ["sha256"])
        snapshot.meta = {"targets.json": targets}
        signed = self._stage("snapshot", snapshot, signer)
        timestamp.snapshot_meta = MetaFile.from_data(snapshot.version, signed, ["sha256"])
        self._stage("timestamp", timestamp, signer)

    def _stage(self, name: str, signed: Any, *signers: Signer) -> bytes:
        metadata = Metadata(signed)
        for signer in signers:
            metadata.sign(signer, append=True)
        self._pending[_path(name)] = content = metadata.to_bytes()
        return content

    def _write(self, adopting: Collection[str] = ()) -> None:
        write_whole({self._folder / path: content for path, content in self._pending.items()})
        self._pending.clear()
        for name in adopting:
            self._keys.adopt(name)


def _published(release: Release, listed: list[Release]) -> Release | None:
    """The same release, if it is listed already."""
    version = Version(release.version)
    for other in listed:
        if (other.path, other.sha256) == (release.path, release.sha256):
            return other
        same_line = other.apis == release.apis and Version(other.version) > version
        if other.name == release.name and (same_line or Version(other.version) == version):
            raise FeedhostError("updates.already_published", name=other.name, version=other.version)
    return None


def _following(version: int) -> int:
    # Operators may have seen another copy of the site, such as one that a scheduled job refreshed.
    # The time outruns the numbers of both.
    return max(version + 1, int(datetime.now(UTC).timestamp()))


def _path(name: str) -> str:
    return f"{METADATA}/{name}.json"


def _after(days: float) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) + timedelta(days=days)
