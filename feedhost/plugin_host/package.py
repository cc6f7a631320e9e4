"""A plugin's folder and its plugin.toml. Nothing here imports a plugin's code."""

import re
import shlex
import sys
import tomllib
from collections.abc import Iterable, Mapping
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from feedhost.plugin_host.permissions import check_declared
from feedhost.problems import FeedhostError, Problem
from feedhost.sdk.settings import check_declarations

if TYPE_CHECKING:
    from packaging.requirements import Requirement

API = 1
HOST = "feedhost"  # in `requires`, the one name that never travels with a plugin
MANIFEST = "plugin.toml"
ENTRY_POINTS = "feedhost.plugins"
NAME = re.compile(r"[a-z][a-z0-9_-]{0,39}")


class PackageError(FeedhostError):
    pass


class _Manifest(Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    version: str
    api: int
    description: str
    requires: tuple[str, ...] = ()
    changes: str | None = None
    permissions: tuple[str, ...] = ()
    settings: dict[str, dict[str, Any]] | None = None  # None if it declares none


class Package(_Manifest, frozen=True, kw_only=True):
    folder: Path
    libraries: tuple[Path, ...] = ()  # folders that its wheels are unpacked in
    is_bundled: bool = False  # it came with feedhost


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise PackageError("plugin_host.bad_name", name=name)


def read_package(folder: Path) -> Package:
    """The package in a folder. Whether it can run here is for `check_runnable` to say."""
    from packaging.requirements import Requirement
    from packaging.version import Version

    if folder.is_file():
        raise PackageError("plugin_host.not_a_folder", folder=folder)
    path = folder / MANIFEST
    try:
        manifest = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), _Manifest)
        check_name(manifest.name)
        Version(manifest.version)
        for requirement in manifest.requires:
            Requirement(requirement)
        check_declared(manifest.permissions)
        check_declarations(manifest.settings)
    except (FileNotFoundError, NotADirectoryError):
        raise PackageError("plugin_host.no_manifest", folder=folder) from None
    except OSError as error:
        raise PackageError(
            "plugin_host.unreadable_manifest", path=path, reason=error.strerror
        ) from None
    except UnicodeDecodeError:
        raise PackageError("plugin_host.manifest_not_utf8", path=path) from None
    except msgspec.ValidationError as error:
        raise PackageError("plugin_host.wrong_manifest_keys", path=path, reason=error) from None
    except FeedhostError as error:
        raise PackageError("plugin_host.in_manifest", path=path, cause=error) from None
    except ValueError as error:
        raise PackageError(
            "plugin_host.in_manifest", path=path, cause=Problem.quoting(str(error).splitlines()[0])
        ) from None
    if not (folder / "__init__.py").is_file():
        raise PackageError("plugin_host.no_init", folder=folder)
    return Package(**msgspec.structs.asdict(manifest), folder=folder.resolve())


def check_runnable(package: Package) -> None:
    """Refuse a package whose `api` or `requires` is not met, with the command that meets it."""
    install = f"{shlex.quote(sys.executable)} -m pip install"
    if package.api != API:
        raise PackageError(
            "plugin_host.newer_api" if package.api > API else "plugin_host.other_api",
            name=package.name,
            version=package.version,
            wanted=package.api,
            api=API,
            command=f"feedhost plugin update {package.name}",
        )
    missing = missing_requirements(package)
    if missing and package.libraries:
        raise PackageError(
            "libraries.not_carried",
            name=package.name,
            version=package.version,
            missing=", ".join(missing),
        )
    if missing:
        raise PackageError(
            "plugin_host.missing_requirements",
            name=package.name,
            version=package.version,
            missing=", ".join(missing),
            command=f"{install} {shlex.join(missing)}",
        )


def missing_requirements(package: Package) -> list[str]:
    """Those that its own libraries do not meet or, if it has none, the environment."""
    if not package.requires:
        return []
    from importlib import metadata

    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    own = list(map(str, package.libraries))

    def is_met(requirement: Requirement, seen: set[Requirement]) -> bool:
        if requirement in seen:
            return True
        seen.add(requirement)
        carried = bool(own) and canonicalize_name(requirement.name) != HOST
        path = own if carried else sys.path
        found = next(iter(metadata.distributions(name=requirement.name, path=path)), None)
        if not (found and requirement.specifier.contains(found.version, prereleases=True)):
            return False
        # pip has seen to the environment's own dependencies, but not to those of an extra.
        needs = map(Requirement, found.requires or ()) if carried or requirement.extras else ()
        return all(is_met(each, seen) for each in needs if applies(each, requirement.extras))

    wanted = {text: Requirement(text) for text in package.requires}
    return [text for text, each in wanted.items() if applies(each) and not is_met(each, set())]


def applies(
    requirement: "Requirement", extras: Iterable[str] = (), markers: Mapping[str, str] = {}
) -> bool:
    """Whether its marker holds, with these extras, on this machine or one with these markers."""
    marker = requirement.marker
    return not marker or any(marker.evaluate({**markers, "extra": each}) for each in ("", *extras))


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
        raise PackageError("plugin_host.not_installed", module=module)
    return Path(next(iter(spec.submodule_search_locations)))
