"""Writes a file out of sight, so that it appears only when it is whole and on disk."""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from feedhost.problems import FeedhostError, Problem

_SUFFIX = ".feedhost.partial"
_FULL = Problem("store.disk_full")
_OVER_LIMIT = Problem("store.over_quota")
# By errno, and by SQLite's name for the error.
_WRITE_FAULTS: dict[object, Problem] = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _OVER_LIMIT,
    errno.EFBIG: _OVER_LIMIT,
    "SQLITE_FULL": _FULL,
    "SQLITE_IOERR_WRITE": Problem("store.over_quota_or_failing"),
    "SQLITE_IOERR_FSYNC": Problem("store.disk_full_or_failing"),
}


class CannotWrite(FeedhostError):
    pass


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
            cause = _write_fault(error) or Problem.quoting(str(error.strerror))
            raise CannotWrite("store.cannot_write_in", cause, folder=path.parent) from None
        try:
            yield scratch
        except CannotWrite:
            raise
        except (OSError, FeedhostError) as error:
            # SQLite names the database that it was reading, not the file that it could not write.
            if fault := _write_fault(error):
                raise CannotWrite("store.cannot_write_in", fault, folder=path.parent) from None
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
        raise FeedhostError("store.cannot_write_file", path=path, reason=error.strerror) from None
    finally:
        os.close(descriptor)


def _write_fault(error: BaseException | None) -> Problem | None:
    while error:
        code = getattr(error, "sqlite_errorname", None) or getattr(error, "errno", None)
        if code in _WRITE_FAULTS:
            return _WRITE_FAULTS[code]
        error = error.__context__
    return None
