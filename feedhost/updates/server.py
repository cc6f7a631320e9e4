"""The update server, of which nothing is believed until it has been verified.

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
from feedhost.problems import FeedhostError
from feedhost.updates import limits, manifest
from feedhost.updates.bundle import digest
from feedhost.updates.layout import METADATA
from feedhost.updates.manifest import Release

_WHY = {
    refusals.ExpiredMetadataError: "its metadata has expired; check this machine's clock, "
    "or ask the publisher to run `feedhost publish refresh`",
    refusals.UnsignedMetadataError: "its metadata is not signed by the keys that root.json trusts",
    refusals.BadVersionNumberError: "it serves older metadata than it did before, or a mix of ages",
    refusals.LengthOrHashMismatchError: "its metadata does not match the signed hash",
    refusals.DownloadLengthMismatchError: "its metadata is larger than is allowed",
}


class UpdateError(FeedhostError):
    pass


class UpdateServer(FetcherInterface):
    """For one check: `releases` first, and then `download` for any of them."""

    def __init__(self, reactor: Any, client: Client, settings: UpdateSettings, home: Home) -> None:
        assert settings.url
        self._reactor = reactor
        self._client = client
        self._url = settings.url.removesuffix(manifest.FILE).rstrip("/") + "/"
        self._root = Path(settings.root)
        self._memory = home.path / "update-trust"
        self._targets: dict[str, TargetFile] = {}
        self._cancelled = threading.Event()
        self._fetching: Deferred[bytes] | None = None

    async def releases(self) -> list[Release]:
        try:
            self._targets = await self._refresh_in_thread()
            document = await self._target(manifest.FILE, limits.MANIFEST)
            return await deferToThread(manifest.read, document)
        except FeedhostError as error:
            raise UpdateError(f"the update server cannot be used: {error}") from None

    async def download(self, release: Release) -> bytes:
        try:
            bundle = await self._target(release.path, limits.BUNDLE)
        except FetchError as error:
            raise UpdateError(f"{release.path} cannot be downloaded: {error}") from None
        if (len(bundle), digest(bundle)) != (release.size, release.sha256):
            raise UpdateError(f"{release.path} is not the bundle that {manifest.FILE} describes")
        return bundle

    async def _target(self, path: str, most: int) -> bytes:
        if not (signed := self._targets.get(path)):
            raise UpdateError(f"{path} is not signed")
        if signed.length > most:
            raise UpdateError(f"{path} is larger than the limit of {most // 2**20} MB")
        body = await self._get(self._url + path)
        if len(body) > signed.length:
            raise UpdateError(f"{path} is larger than its signed size, so it has been altered")
        try:
            signed.verify_length_and_hashes(body)
        except refusals.LengthOrHashMismatchError:
            raise UpdateError(
                f"{path} does not match its signed hash, so it has been altered"
            ) from None
        return body

    async def _get(self, url: str) -> bytes:
        request = Request(url, (("Cache-Control", "no-cache"),), trusted=True)
        response = await self._client.fetch(request)
        if response.status != 200:
            problem = f"{response.problem} for {url.removeprefix(self._url)}"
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
        folder = self._memory / digest(root.signed_bytes)[:16]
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
            raise UpdateError(f"cannot write to {folder}: {error.strerror}") from None
        except (refusals.RepositoryError, refusals.DownloadError) as error:
            if isinstance(error.__cause__, FetchError):
                raise error.__cause__ from None
            reasons = (why for kind, why in _WHY.items() if isinstance(error, kind))
            raise UpdateError(next(reasons, f"its metadata is not valid: {error}")) from None
        return dict(signed.targets)

    def _read_root(self) -> Metadata[Root]:
        cure = "get the publisher's root.json, and name it as `root` under [updates]"
        try:
            root = Metadata[Root].from_bytes(self._root.read_text("utf-8-sig").encode())
        except OSError as error:
            raise UpdateError(f"cannot read {self._root}: {error.strerror}; {cure}") from None
        except (refusals.RepositoryError, UnicodeDecodeError):
            root = None
        if not (root and isinstance(root.signed, Root)):
            raise UpdateError(f"{self._root} is not a TUF root; {cure}")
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
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def _try_lock(descriptor: int) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
