"""Unpacked bundles. Any of them may be missing or damaged, so each is checked when it is opened.

A process holds a shared lock on each folder that it runs, which keeps others from sweeping it.
"""

import fcntl
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from feedhost.updates.bundle import BundleError, digest, unpack

_NAME_LENGTH = 24
_OURS = re.compile(rf"[0-9a-f]{{{_NAME_LENGTH}}}")


class Unpacked:
    def __init__(self, cache: Path, bundle: bytes) -> None:
        files = unpack(bundle)
        self.digest = digest(bundle)
        self.folder = cache / self.digest[:_NAME_LENGTH]
        self._lock: int | None = None
        try:
            while not self._hold():
                self._let_go()
            for name, content in files.items():
                path = self.folder / name
                if not path.is_file() or path.read_bytes() != content:
                    write_whole(path, content)
        except OSError as error:
            self._let_go()
            raise BundleError(f"cannot unpack into {cache}: {error.strerror}") from None

    def close(self) -> None:
        """Let go of the folder, and delete every one that no process holds."""
        self._let_go()
        for folder in self.folder.parent.glob("*"):
            if _OURS.fullmatch(folder.name):
                with suppress(OSError):
                    _sweep(folder)

    def _hold(self) -> bool:
        """False if the folder was swept under us."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock = os.open(self.folder, os.O_RDONLY)
            fcntl.flock(self._lock, fcntl.LOCK_SH)
            return os.path.samestat(os.fstat(self._lock), self.folder.stat())
        except FileNotFoundError:
            return False

    def _let_go(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
        self._lock = None


def write_whole(path: Path, content: bytes, mode: int = 0o644) -> None:
    """Readers see the old file or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(content)
        os.fchmod(draft.fileno(), mode)
    Path(draft.name).replace(path)


def _sweep(folder: Path) -> None:
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(lock), folder.stat()):
            shutil.rmtree(folder)
    finally:
        os.close(lock)
