"""A process's scratch folder. It is locked while in use, so any other was left by a crash."""

import fcntl
import os
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path


class Scratch:
    def __init__(self, parent: Path | None, name: str) -> None:
        """Without a parent of our own, it is among the system's temporary files."""
        if parent is None:
            self._make(None, f"feedhost-{name}")
            return
        parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        turn = _open(parent)
        try:
            fcntl.flock(turn, fcntl.LOCK_EX)  # A command may be between making and locking its own.
            for folder in parent.iterdir():
                with suppress(OSError):
                    _remove(folder, _lock(folder))
            self._make(parent, name)
        finally:
            os.close(turn)

    def remove(self) -> None:
        _remove(self.path, self._lock)

    def _make(self, parent: Path | None, name: str) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=parent))
        self._lock = _lock(self.path)


def _open(folder: Path) -> int:
    return os.open(folder, os.O_RDONLY | os.O_DIRECTORY)


def _lock(folder: Path) -> int:
    descriptor = _open(folder)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _remove(folder: Path, lock: int) -> None:
    try:
        folder.rmdir()
    except OSError:  # It may hold any number of files, which the reactor must not wait for.
        threading.Thread(target=_remove_tree, args=(folder, lock), name="scratch").start()
    else:
        os.close(lock)


def _remove_tree(folder: Path, lock: int) -> None:
    with suppress(OSError, RecursionError):
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder)
    os.close(lock)
