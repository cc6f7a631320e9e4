"""How a plugin's process is started."""

import os
import sys
from typing import Any

from feedhost.plugin_host.package import Package
from feedhost.plugin_host.setup import Setup

_INHERITED = (
    *("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"),
)


class Launch:
    """Making one may raise `FeedhostError` or `OSError`, and then nothing is started."""

    def __init__(self, package: Package, setup: Setup) -> None:
        self.command = [sys.executable, "-P", "-u", "-X", "utf8", "-m", "feedhost.sdk.child"]
        self.environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        self.environment["MALLOC_ARENA_MAX"] = "2"  # glibc would give each thread its own heap.
        self.first_call: dict[str, Any] = {
            "folder": str(package.folder),
            "libraries": list(map(str, package.libraries)),
            "settings": setup.settings,
            "data_folder": "",
        }

    def close(self) -> None:
        """The process is gone, or never started."""
