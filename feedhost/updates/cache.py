"""Unpacked bundles. Any of them may be missing or damaged, so each is checked when it is opened.

A process holds a shared lock on each folder that it runs, which keeps others from deleting it.
"""

import fcntl
import os
import re
import secrets
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from feedhost.updates.bundle import BundleError, digest, unpack

_NAME_LENGTH = 24
_OURS = re.compile(rf"[0-9a-f]{{{_NAME_LENGTH}}}")


class HeldFolder:
    """A folder of a cache, made if need be, that nobody deletes until it is released."""

    def __init__(self, cache: Path, sha256: str) -> None:
        self.path = cache / sha256[:_NAME_LENGTH]
        self._lock: int | None = None
        try:
            while not self._take_lock():
                self.release()
        except OSError:
            self.release()
            raise

    def release(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None

    def collect(self) -> None:
        """Delete every folder of the cache that no process holds."""
        for folder in self.path.parent.glob("*"):
            if _OURS.fullmatch(folder.name):
                with suppress(OSError):
                    _delete_if_unlocked(folder)

    def _take_lock(self) -> bool:
        """False if the folder was deleted meanwhile."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            self._lock = os.open(self.path, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_SH)
            return os.path.samestat(os.fstat(self._lock), self.path.stat())
        except FileNotFoundError:
            return False


class Unpacked:
    def __init__(self, cache: Path, bundle: bytes) -> None:
        files = unpack(bundle)
        self.digest = digest(bundle)
        try:
            with ExitStack() as on_failure:
                self._held = HeldFolder(cache, self.digest)
                on_failure.callback(self._held.release)
                self.folder = self._held.path
                wanted = ((self.folder / name, content) for name, content in files.items())
                write_whole({path: data for path, data in wanted if not _holds(path, data)})
                on_failure.pop_all()
        except OSError as error:
            raise BundleError(
                "updates.cannot_unpack", folder=cache, reason=error.strerror
            ) from None

    def close(self) -> None:
        """Unlock the folder, and delete every one that no process holds."""
        self._held.release()
        self._held.collect()


def write_whole(files: Mapping[Path, bytes | Path]) -> None:
    """Write or copy each. Readers see no file in part, and a full disk changes none of them."""
    drafts = {path: path.with_name(f".{secrets.token_hex(8)}") for path in files}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content := files[path], Path):
                shutil.copyfile(content, draft)
            else:
                draft.write_bytes(content)
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
        raise


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _delete_if_unlocked(folder: Path) -> None:
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), folder.stat()):
            shutil.rmtree(folder)
    finally:
        os.close(lock)
