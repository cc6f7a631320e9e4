"""The machines that wheels are chosen for: a platform, named as in wheels' tags, and a Python."""

import re
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache

from msgspec import Struct
from packaging.markers import default_environment

from feedhost.problems import FeedhostError
from packaging import tags

# glibc 2.34 is in RHEL 9, and older than that of Debian 12 and Ubuntu 22.04.
PLATFORMS = ("manylinux_2_34_x86_64", "manylinux_2_34_aarch64")
PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")

_PLATFORM = re.compile(
    r"(manylinux|musllinux|macosx)_(\d\d?)_(\d\d?)_"
    r"(x86_64|aarch64|arm64|armv7l|i686|ppc64le|riscv64|s390x)"
)
_OLD_NAMES = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}  # by glibc 2.N


class Target(Struct, frozen=True):
    platform: str  # the oldest system that must be able to load the wheels
    python: str

    def __str__(self) -> str:
        return f"Python {self.python} on {self.platform}"

    @property
    def python_version(self) -> tuple[int, ...]:
        return tuple(map(int, self.python.split(".")))

    def tags(self) -> frozenset[tags.Tag]:
        return _tags(self)

    def markers(self) -> dict[str, str]:
        """What a requirement's marker would find on that machine."""
        family, _, _, machine = _parts(self.platform)
        system = "Darwin" if family == "macosx" else "Linux"
        return {
            "implementation_name": "cpython",
            "implementation_version": f"{self.python}.0",
            "os_name": "posix",
            "platform_machine": machine,
            "platform_python_implementation": "CPython",
            "platform_release": "0",
            "platform_system": system,
            "platform_version": "",
            "python_full_version": f"{self.python}.0",
            "python_version": self.python,
            "sys_platform": system.lower(),
        }

    def pip_options(self) -> list[str]:
        return [
            *("--implementation=cp", f"--python-version={self.python}", f"--abi={_abi(self)}"),
            *(f"--platform={each}" for each in _loadable(self.platform)),
        ]


class ThisMachine(Target, frozen=True):
    def tags(self) -> frozenset[tags.Tag]:
        return _own_tags()

    def markers(self) -> dict[str, str]:
        return {name: str(value) for name, value in default_environment().items()}

    def pip_options(self) -> list[str]:
        return []


HERE = ThisMachine(sysconfig.get_platform(), "{}.{}".format(*sys.version_info))


def check_names(platforms: Sequence[str], pythons: Sequence[str]) -> None:
    for platform in platforms:
        _parts(platform)
    for python in pythons:
        if not re.fullmatch(r"3\.(1[1-9]|[2-9]\d)", python):
            raise FeedhostError("libraries.bad_python", python=python, oldest=PYTHONS[0])


def _parts(platform: str) -> tuple[str, int, int, str]:
    if found := _PLATFORM.fullmatch(platform):
        family, major, machine = found[1], int(found[2]), found[4]
        if {
            "manylinux": major == 2 and int(found[3]) >= 5 and machine != "arm64",
            "musllinux": major == 1 and machine != "arm64",
            "macosx": major >= 11 and machine in ("x86_64", "arm64"),
        }[family]:
            return family, major, int(found[3]), machine
    raise FeedhostError("libraries.bad_platform", platform=platform)


def _loadable(platform: str) -> list[str]:
    """pip takes only the tags that it is given, and prefers the first: here the most portable."""
    family, major, minor, machine = _parts(platform)
    if family == "macosx":
        return list(tags.mac_platforms((major, minor), machine))
    names = []
    for older in range(5 if family == "manylinux" else 0, minor + 1):
        names.append(f"{family}_{major}_{older}_{machine}")
        if family == "manylinux" and older in _OLD_NAMES:
            names.append(f"{_OLD_NAMES[older]}_{machine}")
    return names


def _abi(target: Target) -> str:
    return "cp" + target.python.replace(".", "")


@cache
def _tags(target: Target) -> frozenset[tags.Tag]:
    version, abi, platforms = target.python_version, _abi(target), _loadable(target.platform)
    compiled = tags.cpython_tags(version, [abi], platforms)
    return frozenset((*compiled, *tags.compatible_tags(version, abi, platforms)))


@cache
def _own_tags() -> frozenset[tags.Tag]:
    return frozenset(tags.sys_tags())
