"""A static site of signed plugins.

The site may have been on a web host, so nothing in it is signed again before it is verified.
"""

import fcntl
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from packaging.version import Version
from securesystemslib.signer import Signer
from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, MetaFile, Root, Snapshot, TargetFile, Targets, Timestamp

from feedhost.problems import FeedhostError
from feedhost.updates import limits, manifest
from feedhost.updates.cache import write_whole
from feedhost.updates.keys import ROLES, Keys
from feedhost.updates.layout import FIRST_ROOT, METADATA
from feedhost.updates.manifest import Release


class Site:
    def __init__(self, folder: Path, keys: Path, days: float = limits.FRESH_DAYS) -> None:
        """`days` is how long the site stays valid after each change."""
        if keys.resolve().is_relative_to(folder.resolve()):
            raise FeedhostError("updates.keys_inside_site", keys=keys, folder=folder)
        self.expires = _after(days)
        self._folder = folder
        self._keys = Keys(keys)
        self._pending: dict[str, bytes] = {}

    def init(self) -> None:
        for path in (self._folder / FIRST_ROOT, *map(self._keys.path, ROLES)):
            if path.exists():
                raise FeedhostError("updates.site_exists", path=path)
        self._folder.mkdir(parents=True, exist_ok=True)
        signers = {name: self._keys.draft(name) for name in ROLES}
        root = Root(consistent_snapshot=False)
        first_root = self._stage_root(root, signers, [])
        targets = Targets()
        self._stage_target(targets, manifest.FILE, manifest.write([]))
        self._stage_targets(targets, signers["code"])
        self._stage_freshness(Snapshot(), Timestamp(), signers["refresh"])
        self._pending[FIRST_ROOT] = first_root
        self._write(adopting=signers)

    def add(self, bundles: Sequence[tuple[Release, bytes]]) -> list[Release]:
        """Publish these, and return the ones that are new."""
        with self._changing() as root:
            code, refresh = self._keys.load("code", root), self._keys.load("refresh", root)
            targets = self._verified_targets(root)
            listed, added = self._listed(targets), []
            for release, bundle in bundles:
                if _is_new(release, listed):
                    listed = [e for e in listed if (e.name, e.apis) != (release.name, release.apis)]
                    listed.append(release)
                    added.append(release)
                self._stage_target(targets, release.path, bundle)
            wanted = {release.path for release in listed}
            targets.targets = {path: t for path, t in targets.targets.items() if path in wanted}
            self._stage_target(targets, manifest.FILE, manifest.write(listed))
            targets.version = _following(targets.version)
            self._stage_targets(targets, code)
            self._stage_freshness(*self._next_freshness(), refresh)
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
        document = (self._folder / manifest.FILE).read_bytes()
        try:
            targets.targets[manifest.FILE].verify_length_and_hashes(document)
        except RepositoryError:
            raise self._altered(manifest.FILE) from None
        return manifest.read(document)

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


def _is_new(release: Release, listed: list[Release]) -> bool:
    version = Version(release.version)
    for other in listed:
        if other == release:
            return False
        same_line = other.apis == release.apis and Version(other.version) > version
        if other.name == release.name and (same_line or Version(other.version) == version):
            raise FeedhostError("updates.already_published", name=other.name, version=other.version)
    return True


def _following(version: int) -> int:
    # Operators may have seen another copy of the site, such as one that a scheduled job refreshed.
    # The time outruns the numbers of both.
    return max(version + 1, int(datetime.now(UTC).timestamp()))


def _path(name: str) -> str:
    return f"{METADATA}/{name}.json"


def _after(days: float) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) + timedelta(days=days)
