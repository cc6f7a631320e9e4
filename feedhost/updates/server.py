"""The update server, whose every answer is verified before use.

TUF checks the chain of keys from the operator's root.json, and that the metadata is signed,
unexpired and no older than what this home has seen. The manifest and each bundle must then have
the size and hash that the metadata gives.
"""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tuf.api import exceptions as refusals
from tuf.api.metadata import Metadata, Root, TargetFile
from tuf.ngclient import FetcherInterface, Updater
from twisted.internet.defer import CancelledError, Deferred
from twisted.internet.threads import blockingCallFromThread, deferToThread

from feedhost.config.home import Home
from feedhost.config.settings import UpdateSettings
from feedhost.net.client import Client
from feedhost.net.exchange import FetchError, Request
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.updates import limits, manifest
from feedhost.updates.bundle import digest
from feedhost.updates.layout import METADATA
from feedhost.updates.manifest import Release

_REFUSALS = {
    refusals.ExpiredMetadataError: "updates.metadata_expired",
    refusals.UnsignedMetadataError: "updates.metadata_unsigned",
    refusals.BadVersionNumberError: "updates.metadata_older",
    refusals.LengthOrHashMismatchError: "updates.metadata_wrong_hash",
    refusals.DownloadLengthMismatchError: "updates.metadata_too_large",
}


class UpdateError(FeedhostError):
    pass


class UpdateServer(FetcherInterface):
    """For one check: `releases` first, and then `download` for any of them."""

    def __init__(
        self, reactor: Reactor, client: Client, settings: UpdateSettings, home: Home
    ) -> None:
        assert settings.url
        self._reactor = reactor
        self._client = client
        self._url = settings.url.removesuffix(manifest.FILE).rstrip("/") + "/"
        self._root = Path(settings.root)
        self._trusted_metadata = home.path / "update-trust"
        self._targets: dict[str, TargetFile] = {}
        self._cancelled = threading.Event()
        self._fetching: Deferred[bytes] | None = None

    async def releases(self) -> list[Release]:
        try:
            self._targets = await self._refresh_in_thread()
            document = await self._target(manifest.FILE, limits.MANIFEST)
            return await deferToThread(manifest.read, document)
        except FeedhostError as error:
            raise UpdateError("updates.server_unusable", cause=error) from None

    async def download(self, release: Release) -> bytes:
        try:
            bundle = await self._target(release.path, limits.BUNDLE)
        except FetchError as error:
            raise UpdateError("updates.download_failed", path=release.path, cause=error) from None
        if (len(bundle), digest(bundle)) != (release.size, release.sha256):
            raise UpdateError("updates.wrong_bundle", path=release.path, file=manifest.FILE)
        return bundle

    async def _target(self, path: str, most: int) -> bytes:
        if not (signed := self._targets.get(path)):
            raise UpdateError("updates.not_signed", path=path)
        if signed.length > most:
            raise UpdateError("updates.target_too_large", path=path, megabytes=most // 2**20)
        body = await self._get(self._url + path)
        if len(body) > signed.length:
            raise UpdateError("updates.wrong_size", path=path)
        try:
            signed.verify_length_and_hashes(body)
        except refusals.LengthOrHashMismatchError:
            raise UpdateError("updates.wrong_hash", path=path) from None
        return body

    async def _get(self, url: str) -> bytes:
        request = Request(url, (("Cache-Control", "no-cache"),), trusted=True)
        response = await self._client.fetch(request)
        if response.status != 200:
            path = url.removeprefix(self._url)
            problem = Problem("updates.not_served", {"path": path}, response.problem)
            raise _Unserved(problem, response.status)
        return response.body

    async def _refresh_in_thread(self) -> dict[str, TargetFile]:
        """A cancelled refresh still waits for its thread, which needs the reactor to end."""

        def cancel(waiting: Deferred[Any]) -> None:
            self._cancelled.set()
            if self._fetching:
                self._fetching.cancel()

        ended: Deferred[None] = Deferred()
        outcome: Deferred[dict[str, TargetFile]] = Deferred(cancel)
        thread: Deferred[Any] = deferToThread(self._refresh)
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
                url = self._url + METADATA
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
        try:
            root = Metadata[Root].from_bytes(self._root.read_text("utf-8-sig").encode())
        except OSError as error:
            raise UpdateError(
                "updates.unreadable_root", path=self._root, reason=error.strerror
            ) from None
        except (refusals.RepositoryError, UnicodeDecodeError):
            root = None
        if not (root and isinstance(root.signed, Root)):
            raise UpdateError("updates.not_a_root", path=self._root)
        return root

    def _fetch(self, url: str) -> Iterator[bytes]:
        def begin() -> Any:
            if self._cancelled.is_set():
                raise CancelledError
            self._fetching = Deferred.fromCoroutine(self._get(url))
            return self._fetching

        try:
            body: bytes = blockingCallFromThread(self._reactor, begin)
        except _Unserved as error:
            raise refusals.DownloadHTTPError(str(error), error.status) from error
        return iter([body])


class _Unserved(FetchError):
    def __init__(self, problem: Problem, status: int) -> None:
        super().__init__(problem)
        self.status = status


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
