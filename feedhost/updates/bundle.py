"""A plugin's folder as one zip, whose bytes depend on nothing but its files' names and contents."""

import hashlib
import io
import os
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from feedhost.problems import FeedhostError
from feedhost.updates import limits

_LEFT_OUT = (".*", "__pycache__", "*.pyc", "*~", "#*#", "*.egg-info", "Thumbs.db")
_LEFT_OUT_AT_TOP = ("tests", "test_*.py", "conftest.py")
_READMES = ("readme.md", "readme", "readme.txt", "readme.rst")
_UNIX = 3
_PER_FILE_OVERHEAD = 76  # bytes of zip headers, besides the name twice


class BundleError(FeedhostError):
    pass


def digest(bundle: bytes) -> str:
    return hashlib.sha256(bundle).hexdigest()


def packed_files(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder, followlinks=True):
        patterns = _LEFT_OUT + (_LEFT_OUT_AT_TOP if Path(parent) == folder else ())
        kept = {
            name: Path(parent, name)
            for name in (*folders, *names)
            if not any(fnmatchcase(name, pattern) for pattern in patterns)
        }
        folders[:] = [n for n in folders if n in kept and not (kept[n] / "pyvenv.cfg").exists()]
        yield from (path for path in kept.values() if path.is_file())


def pack(folder: Path) -> bytes:
    files: dict[str, bytes] = {}
    size = 0
    for path in packed_files(folder):
        name = unicodedata.normalize("NFC", path.relative_to(folder).as_posix())
        if not _is_plain(name):
            raise BundleError("updates.bad_file_name", path=str(path))
        size += path.stat().st_size + _PER_FILE_OVERHEAD + 2 * len(name.encode())
        if size >= limits.BUNDLE or len(files) == limits.FILES:
            raise BundleError(
                "updates.folder_too_large",
                folder=folder,
                megabytes=limits.BUNDLE >> 20,
                files=limits.FILES,
            )
        files[name] = path.read_bytes()
    output = io.BytesIO()
    # Stored, since zlib's builds do not all deflate alike.
    with zipfile.ZipFile(output, "w", zipfile.ZIP_STORED) as archive:
        for name in sorted(files):
            member = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
            member.create_system, member.external_attr = _UNIX, (stat.S_IFREG | 0o644) << 16
            archive.writestr(member, files[name])
    return output.getvalue()


def unpack(bundle: bytes) -> dict[str, bytes]:
    """The files by their relative paths. A signature does not make a zip harmless."""
    try:
        with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
            members = [member for member in archive.infolist() if not member.is_dir()]
            _check(members)
            # A bare read() would inflate all that there is before it looked at the declared size.
            return {each.filename: archive.open(each).read(each.file_size) for each in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise BundleError("updates.not_a_zip", reason=error) from None


def _check(members: list[zipfile.ZipInfo]) -> None:
    if len(members) > limits.FILES or sum(each.file_size for each in members) > limits.BUNDLE:
        raise BundleError(
            "updates.bundle_too_large", megabytes=limits.BUNDLE >> 20, files=limits.FILES
        )
    check_members(members)
    names = {member.filename for member in members}
    folders = {str(parent) for name in names for parent in PurePosixPath(name).parents}
    if len(names) < len(members) or names & folders:
        raise BundleError("updates.duplicate_name")


def check_members(members: list[zipfile.ZipInfo]) -> None:
    """Refuse all but plain files that stay inside the folder."""
    for member in members:
        name = member.filename
        if not _is_plain(name):
            raise BundleError("updates.path_escapes", name=name)
        if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG):
            raise BundleError("updates.special_file", name=name)
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BundleError("updates.unknown_compression", name=name)


def readme(bundle: bytes) -> str:
    files = unpack(bundle)
    return _readme(files, files.__getitem__)


def readme_in(folder: Path) -> str:
    names = (path.name for path in folder.iterdir() if path.is_file())
    return _readme(names, lambda name: (folder / name).read_bytes())


def _readme(names: Iterable[str], read: Callable[[str], bytes]) -> str:
    spelled = {name.lower(): name for name in names}
    for name in _READMES:
        if name in spelled:
            text = read(spelled[name])[: limits.README].decode("utf-8-sig", "replace")
            return text.replace("\r\n", "\n")
    return ""


def _is_plain(name: str) -> bool:
    return name.isprintable() and "\\" not in name and not {"", ".", ".."} & set(name.split("/"))
