"""What the operator has decided for one plugin. A change gives the plugin a new process."""

from pathlib import Path
from typing import Any

from msgspec import Struct


class Setup(Struct, frozen=True):
    settings: dict[str, Any] = {}  # with the declared defaults filled in
    allowed: frozenset[str] = frozenset()  # "network", "read:PATH", "write:PATH", "unconfined"
    home: Path | None = None  # where its data folder is kept
    ca_file: str | None = None
    hidden: frozenset[str] = frozenset()  # the values of its secret settings
    secrets: frozenset[str] = frozenset()  # the config's secret files, which no grant opens
