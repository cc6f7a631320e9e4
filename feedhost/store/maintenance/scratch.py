"""Writes a file out of sight, so that it appears only when it is whole and on disk."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from feedhost.problems import FeedhostError

_SUFFIX = ".feedhost.partial"
_FULL = "the disk is full; free some space there"
_OVER_LIMIT = "a quota or a limit on the size of files was reached"
# By errno, and by SQLite's name for the error.
_WRITE_FAULTS: dict[object, str] = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _OVER_LIMIT,
    errno.EFBIG: _OVER_LIMIT,
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR_WRITE": f"{_OVER_LIMIT}, or the disk is failing",
    "SQLITE_IOERR_FSYNC": "the disk is full or failing",
}


class CannotWrite(FeedhostError):
    def __init__(self, folder: Path, cause: str | None) -> None:
        super().__init__(f"cannot write in {folder}: {cause}")


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """An empty file that only its user can read, in a folder that is locked while it is in use."""
    remove_leftovers(path.parent)
    with ExitStack() as stack:
        try:
            folder = Path(tempfile.mkdtemp(_SUFFIX, "", path.parent))
            stack.callback(shutil.rmtree, folder, ignore_errors=True)
            # A file of its own, since on NFS and BSD this lock would stand in SQLite's way.
            lock = stack.enter_context((folder / "lock").open("wb"))
            with suppress(OSError):  # where there are no locks, no leftovers are removed either
                fcntl.flock(lock, fcntl.LOCK_EX)
            (scratch := folder / "file").touch(0o600)
        except OSError as error:
            raise CannotWrite(path.parent, _write_fault(error) or error.strerror) from None
        try:
            yield scratch
        except CannotWrite:
            raise
        except (OSError, FeedhostError) as error:
            # SQLite names the database that it was reading, not the file that it could not write.
            if cause := _write_fault(error):
                raise CannotWrite(path.parent, cause) from None
            raise


def remove_leftovers(parent: Path) -> None:
    """Delete the scratch folders of processes that were killed."""
    with suppress(OSError):
        for folder in list(parent.glob(f"*{_SUFFIX}")):
            with suppress(OSError), ExitStack() as stack:  # it is in use, or another user's
                with suppress(FileNotFoundError):
                    lock = stack.enter_context((folder / "lock").open("r+b"))
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)


def publish(scratch: Path, path: Path) -> None:
    flush(scratch)
    scratch.replace(path)
    flush(path.parent)


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        raise FeedhostError(f"cannot write {path}: {error.strerror}") from None
    finally:
        os.close(descriptor)


def _write_fault(error: BaseException | None) -> str | None:
    while error:
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "errno", None)
        if code in _WRITE_FAULTS:
            return _WRITE_FAULTS[code]
        error = error.__context__
    return None
