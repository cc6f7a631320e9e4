"""How a plugin's process is started, and what it is told to confine itself to."""

import os
import site
import sys
from pathlib import Path
from typing import Any

from feedhost.config.home import Home
from feedhost.plugin_host import permissions
from feedhost.plugin_host.package import Package
from feedhost.plugin_host.scratch import Scratch
from feedhost.plugin_host.setup import Setup
from feedhost.problems import FeedhostError

_DATA, _SCRATCH = "plugin-data", "plugin-scratch"
_INHERITED = (
    *("PATH", "HOME", "TZ", "LANG", "LC_ALL", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH", "PYTHONHOME"),
)


def data_folder(home: Path, name: str) -> Path:
    return home / _DATA / name


class Launch:
    """Making one may raise `FeedhostError` or `OSError`, and then nothing is started."""

    def __init__(self, package: Package, setup: Setup, module: str = "feedhost.sdk.child") -> None:
        is_confined = _is_confined(package, setup)
        if setup.home:
            data = data_folder(setup.home, package.name)
            data.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._scratch = Scratch(setup.home and setup.home / _SCRATCH, package.name)
        scratch = self._scratch.path.absolute()
        data = data.absolute() if setup.home else scratch

        self.command = [sys.executable, "-P", "-u", "-X", "utf8", "-m", module]
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.environment["MALLOC_ARENA_MAX"] = "2"  # glibc would give each thread its own heap.
        self.environment["PYTHONUSERBASE"] = site.getuserbase()  # or it would follow HOME
        self.environment["TMPDIR"] = str(scratch)
        if is_confined:
            # Libraries would look the user up in /etc/passwd.
            self.environment |= {"HOME": str(scratch), "USER": "feedhost"}
        self.first_call: dict[str, Any] = {
            "folder": str(package.folder),
            "libraries": list(map(str, package.libraries)),
            "settings": setup.settings,
            "data_folder": str(data),
            "policy": _policy(package, setup, [scratch, data]) if is_confined else None,
        }

    def close(self) -> None:
        """The process is gone, or never started."""
        self._scratch.remove()


def _is_confined(package: Package, setup: Setup) -> bool:
    if permissions.UNCONFINED in setup.allowed:
        return False
    obstacle = permissions.why_not_confining()
    if obstacle and not package.is_bundled:
        raise FeedhostError("permissions.cannot_confine", name=package.name, cause=obstacle)
    return not obstacle


def _policy(package: Package, setup: Setup, own: list[Path]) -> dict[str, Any]:
    from feedhost.plugin_host import system_calls
    from feedhost.sdk.confinement import Policy

    abi, network = permissions.landlock_abi(), permissions.NETWORK in setup.allowed
    grants = [permission.partition(":") for permission in sorted(setup.allowed)]
    return Policy(
        name=package.name,
        abi=abi,
        seccomp=system_calls.compiled(abi, network).hex(),
        network=network,
        code=[os.path.realpath(folder) for folder in (package.folder, *package.libraries)],
        ca_file=setup.ca_file,
        own=list(map(str, own)),
        read=[path for verb, _, path in grants if verb == "read"],
        write=[path for verb, _, path in grants if verb == "write"],
        secret=_secrets(setup),
    )._asdict()


def _secrets(setup: Setup) -> list[str]:
    """Any part of the home may be a link to somewhere else."""
    paths: list[str | Path] = [*setup.secrets]
    if setup.home:
        home = Home(setup.home)
        paths += [home.path, home.config, home.plugins, home.backups]
        paths += [home.path / _DATA, home.path / _SCRATCH]
        database = os.path.realpath(home.database)
        paths += [database + ending for ending in ("", "-wal", "-shm", "-journal")]
    return sorted({os.path.realpath(path) for path in paths})
