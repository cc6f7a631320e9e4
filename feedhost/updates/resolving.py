"""Wheels for a plugin that is not published, which pip gets for this machine alone."""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from feedhost.plugin_host.package import Package
from feedhost.problems import FeedhostError
from feedhost.updates import limits
from feedhost.updates.bundle import digest
from feedhost.updates.libraries import Libraries
from feedhost.updates.platforms import HERE
from feedhost.updates.wheels import Wheel, pieces_of

_LISTING = "wheels.json"


def for_this_machine(package: Package, cache: Path) -> dict[Wheel, Path]:
    """This blocks. The same question has the same answer for a day, without pip."""
    if not package.requires:
        return {}
    pip_settings = sorted(each for each in os.environ.items() if each[0].startswith("PIP_"))
    key = digest(repr((sorted(package.requires), HERE, pip_settings)).encode())[:16]
    answers = cache / "resolved"
    try:
        for folder in answers.glob(f"{key}-*"):
            if _age(folder) < limits.RESOLVED and (found := _listed(folder)) is not None:
                return found
        for folder in answers.glob("*"):
            if _age(folder) > 2 * limits.RESOLVED:  # Nobody is still reading it.
                shutil.rmtree(folder, ignore_errors=True)
        answers.mkdir(parents=True, exist_ok=True)
        return _resolve(package, Path(tempfile.mkdtemp(prefix=f"{key}-", dir=answers)))
    except OSError as error:
        raise FeedhostError("updates.cannot_write", folder=cache, reason=error.strerror) from None


def local_libraries(package: Package, cache: Path) -> Libraries:
    found = for_this_machine(package, cache)
    return Libraries(cache, found, lambda wheel: pieces_of(found[wheel]))


def _resolve(package: Package, folder: Path) -> dict[Wheel, Path]:
    from feedhost.updates.resolver import Resolver

    try:
        with tempfile.TemporaryDirectory(dir=folder) as downloads:
            found = Resolver(package.requires, Path(downloads)).resolve(HERE)
            kept = {wheel: path.replace(folder / wheel.file) for wheel, path in found.items()}
    except FeedhostError as error:
        shutil.rmtree(folder, ignore_errors=True)
        raise FeedhostError("libraries.unresolved", name=package.name, cause=error) from None
    (folder / _LISTING).write_bytes(msgspec.json.encode(list(kept)))
    return kept


def _listed(folder: Path) -> dict[Wheel, Path] | None:
    with suppress(OSError, msgspec.DecodeError):
        wheels = msgspec.json.decode((folder / _LISTING).read_bytes(), type=list[Wheel])
        if all((folder / wheel.file).stat().st_size == wheel.size for wheel in wheels):
            return {wheel: folder / wheel.file for wheel in wheels}
    return None


def _age(folder: Path) -> float:
    try:
        return time.time() - folder.stat().st_mtime
    except FileNotFoundError:
        return float("inf")
