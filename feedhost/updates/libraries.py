"""A plugin's wheels, unpacked together as in a site-packages of its own."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from feedhost.problems import FeedhostError
from feedhost.updates.bundle import digest
from feedhost.updates.cache import HeldFolder
from feedhost.updates.wheels import Allowance, Wheel, opened, wheel_at

Read = Callable[[Wheel], Iterable[bytes]]


class Libraries:
    def __init__(self, cache: Path, wheels: Iterable[Wheel], read: Read) -> None:
        """This blocks. `read` is called only if the set is not whole in the cache."""
        self.wheels = tuple(sorted(wheels))
        self.folders: tuple[Path, ...] = ()
        self._held: HeldFolder | None = None
        if not self.wheels:
            return
        names = (sys.implementation.cache_tag, *(wheel.sha256 for wheel in self.wheels))
        try:
            self._held = HeldFolder(cache, digest(" ".join(names).encode()))
            self._fill(self._held.path, read)
        except BaseException as error:
            if self._held:
                self._held.release()
            if isinstance(error, OSError):
                raise FeedhostError(
                    "updates.cannot_unpack", folder=cache, reason=error.strerror
                ) from None
            raise
        self.folders = (self._held.path / "files" / "lib",)

    def collect(self) -> None:
        """Delete every set that no process holds."""
        if self._held:
            self._held.collect()

    def close(self) -> None:
        if self._held:
            self._held.release()
        self.collect()

    def _fill(self, folder: Path, read: Read) -> None:
        files, listing = folder / "files", folder / "listing.json"
        with (folder / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if _is_whole(files, listing):
                return
            listing.unlink(missing_ok=True)
            shutil.rmtree(files, ignore_errors=True)
            allowance = Allowance()
            for wheel in self.wheels:
                copy = folder / wheel.file
                try:
                    with copy.open("wb") as file:
                        file.writelines(read(wheel))
                    if wheel_at(copy) != wheel:
                        raise FeedhostError("updates.wrong_hash", path=wheel.file)
                    _unpack(copy, files, allowance)
                finally:
                    copy.unlink(missing_ok=True)
            _compile(files / "lib")
            found = (Path(top, name) for top, _, names in os.walk(files) for name in names)
            stamps = {str(path.relative_to(files)): _stamp(str(path)) for path in found}
            listing.write_text(json.dumps(stamps))


def _unpack(wheel: Path, folder: Path, allowance: Allowance) -> None:
    from installer import install
    from installer.destinations import SchemeDictionaryDestination

    places = dict(purelib="lib", platlib="lib", scripts="bin", headers="include", data="data")  # noqa: C408
    schemes = {scheme: str(folder / name) for scheme, name in places.items()}
    # As with pip, the later of two wheels wins a file that both have.
    destination = SchemeDictionaryDestination(
        schemes, sys.executable, "posix", overwrite_existing=True
    )
    with opened(wheel, allowance) as source:
        install(source, destination, {})


def _compile(folder: Path) -> None:
    """A confined plugin cannot save bytecode. A thread that compiled would stall the reactor."""
    command = [sys.executable, "-I", "-S", "-m", "compileall", "-qq", str(folder)]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)


def _stamp(path: str) -> list[int]:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]


def _is_whole(files: Path, listing: Path) -> bool:
    try:
        stamps = json.loads(listing.read_bytes())
        return all(_stamp(f"{files}/{name}") == stamp for name, stamp in stamps.items())
    except (OSError, ValueError):
        return False
