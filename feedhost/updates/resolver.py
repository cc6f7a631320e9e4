"""From a plugin's `requires` to the wheels that meet it on a target.

pip finds and downloads each wheel, by its user's own settings. It does not follow dependencies,
since it would judge their markers by this machine whatever the target, and would build one that
is given by URL. resolvelib, which is pip's own resolver, follows them here.
"""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from resolvelib import AbstractProvider, BaseReporter, ResolutionImpossible, ResolutionTooDeep
from resolvelib import Resolver as Backtracker

from feedhost.plugin_host.package import HOST, applies
from feedhost.problems import FeedhostError, Problem
from feedhost.updates import limits
from feedhost.updates.platforms import Target
from feedhost.updates.wheels import Allowance, Wheel, opened, wheel_at

_NOT_FOUND = re.compile("No matching distribution|ResolutionImpossible|requires a different Python")
# pip takes an index that fails for one that lacks the library, and says so only in its log.
_UNREACHABLE = re.compile(r"Could not fetch URL (?:https?:\S+) (?!404)(.*) - skipping")


class Unresolvable(FeedhostError):
    """pip works, and no wheels meet the requirements on this target."""


class _Download(NamedTuple):
    wheel: Wheel
    path: Path
    name: str
    version: Version
    requires: tuple[Requirement, ...]
    pythons: SpecifierSet


class _Candidate(NamedTuple):
    download: _Download
    extras: frozenset[str]


_Key = tuple[str, frozenset[str]]  # a library's name, and extras


class Resolver:
    """For one plugin. A wheel that is downloaded for one target serves all that it fits."""

    def __init__(self, requires: Sequence[str], folder: Path) -> None:
        self._requires = [Requirement(text) for text in requires]
        self._downloads = _Downloads(folder)
        self._last: list[_Download] = []

    def resolve(self, target: Target) -> dict[Wheel, Path]:
        provider = _Provider(self._downloads, target)
        # One run of pip then gets most of this target's wheels, at the versions that others have.
        provider.try_to_get([Requirement(f"{each.name}=={each.version}") for each in self._last])
        try:
            wanted = provider.needed(self._requires, frozenset())
            result = Backtracker(provider, BaseReporter()).resolve(wanted, limits.RESOLVER_ROUNDS)
        except ResolutionImpossible as error:
            causes = {_describe(each.requirement, each.parent) for each in error.causes}
            raise Unresolvable(
                "libraries.conflict", requirements=" and ".join(sorted(causes)), target=target
            ) from None
        except ResolutionTooDeep:
            raise Unresolvable("libraries.too_many_tries", target=target) from None
        self._last = [each.download for each in result.mapping.values() if not each.extras]
        allowance = Allowance()
        for each in self._last:
            with opened(each.path, allowance):
                pass
        return {each.wheel: each.path for each in sorted(self._last)}


class _Downloads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.found: dict[Wheel, _Download] = {}

    def get(self, wanted: Sequence[str], target: Target) -> None:
        """Have pip download the best wheel for each. It gets all of them or none."""
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        (log := folder / "pip.log").touch()
        command = [sys.executable, "-P", "-m", "pip", "download", "--quiet", f"--dest={folder}"]
        command += ["--no-deps", "--only-binary=:all:", "--no-input", "--disable-pip-version-check"]
        ran = subprocess.run(
            [*command, f"--log={log}", *target.pip_options(), *wanted],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if ran.returncode:
            unreachable = _UNREACHABLE.search(log.read_text("utf-8", "replace"))
            if unreachable or not _NOT_FOUND.search(ran.stderr):
                said = unreachable[1] if unreachable else ran.stderr.strip().rpartition("\n")[2]
                raise FeedhostError(
                    "libraries.pip_failed", wanted=", ".join(wanted), cause=Problem.quoting(said)
                )
        for download in map(_read, folder.glob("*.whl")):
            self.found.setdefault(download.wheel, download)


class _Provider(AbstractProvider[Requirement, _Candidate, _Key]):
    def __init__(self, downloads: _Downloads, target: Target) -> None:
        self._downloads = downloads
        self._target = target
        self._markers = target.markers()
        self._asked: set[tuple[str, ...]] = set()

    def identify(self, requirement_or_candidate: Requirement | _Candidate) -> _Key:
        each = requirement_or_candidate
        name = each.download.name if isinstance(each, _Candidate) else canonicalize_name(each.name)
        return name, frozenset(each.extras)

    def get_preference(self, identifier: _Key, *_: Any, **__: Any) -> Any:
        return identifier[0], sorted(identifier[1])

    def is_satisfied_by(self, requirement: Requirement, candidate: _Candidate) -> bool:
        return requirement.specifier.contains(candidate.download.version, prereleases=True)

    def get_dependencies(self, candidate: _Candidate) -> list[Requirement]:
        download, extras = candidate
        itself = [Requirement(f"{download.name}=={download.version}")] if extras else []
        return itself + self.needed(download.requires, extras, candidate)

    def find_matches(
        self,
        identifier: _Key,
        requirements: Mapping[_Key, Iterator[Requirement]],
        incompatibilities: Mapping[_Key, Iterator[_Candidate]],
    ) -> Callable[[], Iterator[_Candidate]]:
        name, extras = identifier
        versions = SpecifierSet()
        for key in {identifier, (name, frozenset[str]())}:
            for requirement in requirements.get(key, ()):
                versions &= requirement.specifier
        for failed in incompatibilities[identifier]:
            versions &= f"!={failed.download.version}"

        def newest_first() -> Iterator[_Candidate]:
            left = Requirement(f"{name}{versions}")
            while self.try_to_get([left]) and (download := self._best(left)):
                yield _Candidate(download, extras)
                left.specifier &= f"!={download.version}"

        return newest_first

    def needed(
        self,
        requires: Iterable[Requirement],
        extras: frozenset[str],
        parent: _Candidate | None = None,
    ) -> list[Requirement]:
        """Those that apply to the target. One with no wheel at all ends the search, which would
        otherwise go back through the years to a parent that did without it."""
        wanted = [
            each
            for each in requires
            if canonicalize_name(each.name) != HOST and applies(each, extras, self._markers)
        ]
        for each in wanted:
            if each.url:
                raise FeedhostError("libraries.by_url", name=each.name)
        self.try_to_get(wanted)
        for each in wanted:
            if not self.try_to_get([each]):
                raise Unresolvable(
                    "libraries.no_wheel", requirement=_describe(each, parent), target=self._target
                )
        return wanted

    def try_to_get(self, requirements: Sequence[Requirement]) -> bool:
        lacking = tuple(_plain(each) for each in requirements if not self._best(each))
        if lacking and lacking not in self._asked:
            if len(self._asked) == limits.PIP_RUNS:
                raise Unresolvable("libraries.too_many_tries", target=self._target)
            self._asked.add(lacking)
            self._downloads.get(lacking, self._target)
        return all(map(self._best, requirements))

    def _best(self, requirement: Requirement) -> _Download | None:
        name, python = canonicalize_name(requirement.name), self._markers["python_full_version"]
        usable = (
            each
            for each in self._downloads.found.values()
            if each.name == name
            and requirement.specifier.contains(each.version, prereleases=True)
            and each.pythons.contains(python.rstrip("+"), prereleases=True)
            and each.wheel.fits(self._target)
        )
        return max(usable, key=lambda each: each.version, default=None)


def _read(path: Path) -> _Download:
    with opened(path, Allowance()) as source:
        wheel = wheel_at(path)
        fields, _ = parse_email(source.read_dist_info("METADATA"))
        requires = tuple(map(Requirement, fields.get("requires_dist", ())))
        pythons = SpecifierSet(fields.get("requires_python", ""))
    return _Download(wheel, path, wheel.name, Version(wheel.version), requires, pythons)


def _plain(requirement: Requirement) -> str:
    return f"{canonicalize_name(requirement.name)}{requirement.specifier}"


def _describe(requirement: Requirement, parent: _Candidate | None) -> str:
    if not parent:
        return _plain(requirement)
    return f"{_plain(requirement)} (for {parent.download.name} {parent.download.version})"
