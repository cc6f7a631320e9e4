"""Wheels: what names one, what one may hold, and which of a plugin's sets fits this machine."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct
from packaging.utils import parse_wheel_filename

from feedhost.problems import FeedhostError, Problem
from feedhost.updates import limits
from feedhost.updates.bundle import check_members
from feedhost.updates.platforms import HERE, Target

if TYPE_CHECKING:
    from installer.sources import WheelFile

_PIECE = 2**20


class Wheel(Struct, frozen=True, order=True):
    file: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.+!-]*\.whl\Z")]
    size: Annotated[int, Meta(ge=0)]
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]

    def __post_init__(self) -> None:
        parse_wheel_filename(self.file)

    @property
    def name(self) -> str:
        return parse_wheel_filename(self.file)[0]

    @property
    def version(self) -> str:
        return str(parse_wheel_filename(self.file)[1])

    @property
    def path(self) -> str:
        """From the site's top. Two builds of a library can have one file name."""
        return f"wheels/{self.sha256[:16]}/{self.file}"

    def fits(self, target: Target) -> bool:
        return not target.tags().isdisjoint(parse_wheel_filename(self.file)[3])


class WheelSet(Struct, frozen=True):
    """All that a plugin's `requires` comes to on one target."""

    target: Target
    wheels: tuple[Wheel, ...]


def wheel_at(path: Path) -> Wheel:
    with path.open("rb") as file:
        sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    return Wheel(path.name, path.stat().st_size, sha256)


def pieces_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(_PIECE), b"")


def best_set(sets: Sequence[WheelSet], machine: Target = HERE) -> WheelSet | None:
    """The set made for such a machine, or else another that it can load, as pure Python is."""
    ours = machine.markers()

    def likeness(each: WheelSet) -> tuple[object, ...]:
        theirs = each.target.markers()
        same = (theirs[name] == ours[name] for name in ("sys_platform", "platform_machine"))
        return (*same, each.target.python_version)

    loadable = (
        each
        for each in sets
        if each.target.python_version <= machine.python_version
        and all(wheel.fits(machine) for wheel in each.wheels)
    )
    return max(loadable, key=likeness, default=None)


class Allowance:
    """What is left of the limits on one plugin's unpacked libraries."""

    def __init__(self) -> None:
        self._bytes, self._files = limits.LIBRARIES, limits.LIBRARY_FILES

    def spend(self, members: Sequence[zipfile.ZipInfo]) -> None:
        self._bytes -= sum(each.file_size for each in members)
        self._files -= len(members)
        if min(self._bytes, self._files) < 0:
            raise FeedhostError(
                "libraries.too_large", megabytes=limits.LIBRARIES >> 20, files=limits.LIBRARY_FILES
            )


@contextmanager
def opened(path: Path, allowance: Allowance) -> Iterator["WheelFile"]:
    """A wheel that is safe to unpack. A signature does not make a zip harmless."""
    from configparser import Error as BadEntryPoints
    from csv import Error as BadRecord

    from installer.exceptions import InstallerError
    from installer.records import InvalidRecordEntry
    from installer.sources import WheelFile

    if path.stat().st_size > limits.WHEEL:
        raise FeedhostError(
            "updates.target_too_large", path=path.name, megabytes=limits.WHEEL >> 20
        )
    try:
        with zipfile.ZipFile(path) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            allowance.spend(members)
            check_members(members)
            source = WheelFile(archive)
            for member in members:
                # installer would look for ever for the scheme that such a file belongs to.
                if member.filename.split("/")[0] == source.data_dir and (
                    member.filename.count("/") < 2
                ):
                    raise FeedhostError("updates.path_escapes", name=member.filename)
            yield source
    except FeedhostError as error:
        raise FeedhostError("libraries.bad_wheel", file=path.name, cause=error) from None
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, KeyError),
        *(InstallerError, InvalidRecordEntry, BadEntryPoints, BadRecord, AssertionError),
    ) as error:
        cause = Problem.quoting(" ".join(str(error).split()) or type(error).__name__)
        raise FeedhostError("libraries.bad_wheel", file=path.name, cause=cause) from None
