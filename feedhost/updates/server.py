"""The update server, whose every answer is verified before use.

TUF checks the chain of keys from the operator's root.json, and that the metadata is signed,
unexpired and no older than what this home has seen. The manifest, each bundle and each wheel must
then have the size and hash that the metadata gives.
"""

import fcntl
import hashlib
import threading
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tuf.api import exceptions as refusals
from tuf.api.metadata import Metadata, Root, TargetFile
from tuf.ngclient import FetcherInterface, Updater
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.threads import blockingCallFromThread

from feedhost.config.home import Home
from feedhost.net.client import Client
from feedhost.net.exchange import Body, FetchError, Request
from feedhost.net.limits import DEADLINE, MAX_BODY
from feedhost.net.urls import redact
from feedhost.plugin_host.package import MANIFEST
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.threads import in_thread
from feedhost.updates import details, limits, manifest
from feedhost.updates.bundle import digest, unpack
from feedhost.updates.layout import FIRST_ROOT, METADATA
from feedhost.updates.layout import site_url as site_url
from feedhost.updates.manifest import Release
from feedhost.updates.wheels import Wheel

_PACKING = 2**20  # bytes that a server may add by compressing what is compressed already
_REFUSALS = {
    refusals.ExpiredMetadataError: "updates.metadata_expired",
    refusals.UnsignedMetadataError: "updates.metadata_unsigned",
    refusals.BadVersionNumberError: "updates.metadata_older",
    refusals.LengthOrHashMismatchError: "updates.metadata_wrong_hash",
    refusals.DownloadLengthMismatchError: "updates.metadata_too_large",
}


class UpdateError(FeedhostError):
    pass


async def fetch_root(client: Client, url: str) -> bytes:
    """A site's first root. Only its fingerprint can say whose it is."""
    url = site_url(url)
    try:
        body = await _get(client, url, FIRST_ROOT)
        if body.size > limits.ROOT or not _parse_root(body.read()):
            raise UpdateError("updates.root_not_valid")
    except FeedhostError as error:
        raise UpdateError("updates.no_root_served", url=redact(url), cause=error) from None
    return body.read()


class UpdateServer(FetcherInterface):
    """For one check: `releases` first, and then downloads for any of them."""

    def __init__(
        self, reactor: Reactor, client: Client, url: str, root: bytes | Path, home: Home
    ) -> None:
        """`root` is the trusted root.json, or the file that holds it."""
        self._reactor = reactor
        self._client = client
        self.url = site_url(url)
        self._root = root
        self._trusted_metadata = home.path / "update-trust"
        self._targets: dict[str, TargetFile] = {}
        self._cancelled = threading.Event()
        self._fetching: Deferred[Body] | None = None

    async def releases(self) -> list[Release]:
        try:
            self._targets = await self._refresh_in_thread()
            document = await self._target(manifest.FILE, limits.MANIFEST)
            listed = await in_thread(self._reactor, lambda: manifest.read(document.read()))
            if details.FILE not in self._targets:
                return listed
            more = await self._target(details.FILE, limits.DETAILS)
            described = await in_thread(self._reactor, lambda: details.read(more.read()))
            return manifest.with_details(listed, described)
        except FeedhostError as error:
            raise UpdateError("updates.server_unusable", cause=error) from None

    async def download(self, release: Release) -> bytes:
        body = await self._listed(release.path, release.size, release.sha256, limits.BUNDLE)
        bundle = await in_thread(self._reactor, body.read)
        await in_thread(self._reactor, _check_permissions, release, bundle)
        return bundle

    async def download_wheel(self, wheel: Wheel) -> Body:
        """It is on disk, to be read in a thread."""
        return await self._listed(wheel.path, wheel.size, wheel.sha256, limits.WHEEL)

    async def _listed(self, path: str, size: int, sha256: str, most: int) -> Body:
        signed = self._targets.get(path)
        if signed and (signed.length, signed.hashes.get("sha256")) != (size, sha256):
            raise UpdateError("updates.wrong_bundle", path=path, file=manifest.FILE)
        try:
            return await self._target(path, most)
        except FetchError as error:
            raise UpdateError("updates.download_failed", path=path, cause=error) from None

    async def _target(self, path: str, most: int) -> Body:
        if not (signed := self._targets.get(path)):
            raise UpdateError("updates.not_signed", path=path)
        if signed.length > most:
            raise UpdateError("updates.target_too_large", path=path, megabytes=most // 2**20)
        body = await _get(self._client, self.url, path, signed.length)
        if body.size > signed.length:
            raise UpdateError("updates.wrong_size", path=path)
        if await in_thread(self._reactor, _sha256, body) != signed.hashes.get("sha256"):
            raise UpdateError("updates.wrong_hash", path=path)
        return body

    async def _refresh_in_thread(self) -> dict[str, TargetFile]:
        """A cancelled refresh still waits for its thread, which needs the reactor to end."""

        def cancel(waiting: Deferred[Any]) -> None:
            self._cancelled.set()
            if self._fetching:
                self._fetching.cancel()

        ended: Deferred[None] = Deferred()
        outcome: Deferred[dict[str, TargetFile]] = Deferred(cancel)
        thread: Deferred[Any] = Deferred.fromCoroutine(in_thread(self._reactor, self._refresh))
        thread.addBoth(lambda result: None if outcome.called else outcome.callback(result))
        thread.addBoth(lambda _: ended.callback(None))
        try:
            return await outcome
        finally:
            await ended

    def _refresh(self) -> dict[str, TargetFile]:
        root = self._read_root()
        # One publisher's version numbers say nothing about another's.
        folder = self._trusted_metadata / digest(root.signed_bytes)[:16]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / "lock").open("w") as lock:
                while not _try_lock(lock.fileno()):
                    if self._cancelled.wait(limits.POLL):
                        raise CancelledError
                url = self.url + METADATA
                Updater(str(folder), url, fetcher=self, bootstrap=root.to_bytes()).refresh()
                # What refresh() has just verified and saved.
                signed: Any = Metadata.from_file(str(folder / "targets.json")).signed
        except OSError as error:
            raise UpdateError(
                "updates.cannot_write", folder=folder, reason=error.strerror
            ) from None
        except (refusals.RepositoryError, refusals.DownloadError) as error:
            if isinstance(error.__cause__, FetchError):
                raise error.__cause__ from None
            for kind, code in _REFUSALS.items():
                if isinstance(error, kind):
                    raise UpdateError(code) from None
            raise UpdateError("updates.metadata_invalid", reason=error) from None
        return dict(signed.targets)

    def _read_root(self) -> Metadata[Root]:
        if isinstance(self._root, bytes):
            if root := _parse_root(self._root):
                return root
            raise UpdateError("updates.root_not_valid")
        try:
            root = _parse_root(self._root.read_bytes())
        except OSError as error:
            raise UpdateError(
                "updates.unreadable_root", path=self._root, reason=error.strerror
            ) from None
        if not root:
            raise UpdateError("updates.not_a_root", path=self._root)
        return root

    def _fetch(self, url: str) -> Iterator[bytes]:
        def begin() -> Any:
            if self._cancelled.is_set():
                raise CancelledError
            path = url.removeprefix(self.url)
            self._fetching = Deferred.fromCoroutine(_get(self._client, self.url, path))
            return self._fetching

        try:
            body: Body = blockingCallFromThread(self._reactor, begin)
        except _Unserved as error:
            raise refusals.DownloadHTTPError(str(error), error.status) from error
        return body.pieces()


class _Unserved(FetchError):
    def __init__(self, problem: Problem, status: int) -> None:
        super().__init__(problem)
        self.status = status


async def _get(client: Client, site: str, path: str, size: int = 0) -> Body:
    """A file whose signed `size` is known may be larger, and take longer, than a feed."""
    request = Request(
        site + path,
        (("Cache-Control", "no-cache"),),
        trusted=True,
        max_size=max(MAX_BODY, size + _PACKING),
        deadline=DEADLINE + size // limits.SLOWEST_DOWNLOAD,
    )
    response = await client.fetch(request)
    if response.status != 200:
        problem = Problem("updates.not_served", {"path": path}, response.problem)
        raise _Unserved(problem, response.status)
    return response.content


def _parse_root(document: bytes) -> Metadata[Root] | None:
    with suppress(refusals.RepositoryError, UnicodeDecodeError):
        root = Metadata[Root].from_bytes(document.decode("utf-8-sig").encode())
        if isinstance(root.signed, Root):
            root.signed.verify_delegate("root", root.signed_bytes, root.signatures)
            return root
    return None


def _sha256(body: Body) -> str:
    hasher = hashlib.sha256()
    for piece in body.pieces():
        hasher.update(piece)
    return hasher.hexdigest()


def _check_permissions(release: Release, bundle: bytes) -> None:
    """What an operator was shown is what is installed."""
    try:
        fields = tomllib.loads(unpack(bundle)[MANIFEST].decode("utf-8-sig"))
    except (KeyError, ValueError):
        return  # Installing it says what is wrong.
    if fields.get("permissions", []) != list(release.details.permissions):
        raise UpdateError("updates.other_permissions", path=release.path)


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
