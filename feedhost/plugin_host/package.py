"""A plugin's folder and its plugin.toml. Nothing here imports a plugin's code."""

import re
import shlex
import sys
import tomllib
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

import msgspec
from msgspec import Struct

from feedhost.problems import FeedhostError

API = 1
MANIFEST = "plugin.toml"
ENTRY_POINTS = "feedhost.plugins"
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")


class PackageError(FeedhostError):
    pass


_KEYS = 'name = "hello", version = "1.0", api = 1, description, and optionally requires and changes'


class _Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    version: str
    api: int
    description: str
    requires: tuple[str, ...] = ()
    changes: str | None = None


class Package(_Manifest, frozen=True, kw_only=True):
    folder: Path


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise PackageError(
            f"{name!r} cannot name a plugin: use up to 40 lower-case letters, digits, "
            "'-' and '_', starting with a letter"
        )


def read_package(folder: Path) -> Package:
    """The package in a folder. Whether it can run here is for `check_runnable` to say."""
    from packaging.requirements import Requirement
    from packaging.version import Version

    if folder.is_file():
        raise PackageError(f"{folder} is a file: name the plugin's folder, which has {MANIFEST}")
    path = folder / MANIFEST
    try:
        manifest = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _Manifest)
        check_name(manifest.name)
        Version(manifest.version)
        for requirement in manifest.requires:
            Requirement(requirement)
    except (FileNotFoundError, NotADirectoryError):
        raise PackageError(
            f"{folder} is not a plugin: it has no {MANIFEST}. `feedhost plugin new` makes one"
        ) from None
    except OSError as error:
        raise PackageError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise PackageError(f"{path} is not UTF-8: save it in that encoding") from None
    except msgspec.ValidationError as error:
        raise PackageError(f"{path}: {error}. It takes {_KEYS}") from None
    except (ValueError, PackageError) as error:
        raise PackageError(f"{path}: {str(error).splitlines()[0]}") from None
    if not (folder / "__init__.py").is_file():
        raise PackageError(f"{folder} has no __init__.py beside its {MANIFEST}")
    return Package(**msgspec.structs.asdict(manifest), folder=folder.resolve())


def check_runnable(package: Package) -> None:
    """Refuse a package whose `api` or `requires` is not met, with the command that meets it."""
    install = f"{shlex.quote(sys.executable)} -m pip install"
    label = f"{package.name} {package.version}"
    if package.api != API:
        cure = (
            f"{install} --upgrade feedhost"
            if package.api > API
            else f"feedhost plugin update {package.name}"
        )
        raise PackageError(
            f"{label} needs plugin API {package.api}, and this feedhost has {API}. Run: {cure}"
        )
    if missing := [text for text in package.requires if not _is_met(text)]:
        raise PackageError(
            f"{label} needs {', '.join(missing)}. Run: {install} {shlex.join(missing)}"
        )


def _is_met(text: str, extra: str = "") -> bool:
    from importlib import metadata

    from packaging.requirements import Requirement

    requirement = Requirement(text)
    if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
        return True
    try:
        found = metadata.distribution(requirement.name)
    except metadata.PackageNotFoundError:
        return False
    return requirement.specifier.contains(found.version, prereleases=True) and all(
        _is_met(needed, wanted) for wanted in requirement.extras for needed in found.requires or ()
    )


def bundled() -> dict[str, Package]:
    """The plugins that ship with feedhost, by name."""
    ours = Path(__file__).parent.parent
    root = ours / "bundled" if (ours / "bundled").is_dir() else ours.parent / "plugins"
    packages = (read_package(path.parent) for path in sorted(root.glob(f"*/{MANIFEST}")))
    return {package.name: package for package in packages}


def advertised() -> dict[str, Package]:
    """The plugins that installed distributions declare as entry points, by name."""
    import logging
    from importlib.metadata import entry_points

    found = {}
    for point in entry_points(group=ENTRY_POINTS):
        try:
            package = read_package(_locate(point.module))
        except PackageError as error:
            logging.getLogger(__name__).warning("entry point %s is unusable: %s", point.name, error)
        else:
            found[package.name] = package
    return found


def _locate(module: str) -> Path:
    # find_spec on a dotted name would run the parent package's code in the daemon.
    top, *rest = module.split(".")
    spec = find_spec(top)
    for part in rest:
        spec = spec and PathFinder.find_spec(part, list(spec.submodule_search_locations or ()))
    if not spec or not spec.submodule_search_locations:
        raise PackageError(f"{module} is not an installed package")
    return Path(next(iter(spec.submodule_search_locations)))
