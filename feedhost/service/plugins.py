"""Brings installed plugins into a process, and in a daemon keeps them up to date."""

from feedhost.actions.core import Core
from feedhost.commands.table import Command


async def load_plugins(core: Core) -> None:
    """Register what is installed. Every process that has a core does this."""


class PluginKeeper:
    def __init__(self, core: Core) -> None:
        self.commands: list[Command] = []

    def start(self) -> None: ...

    def reconfigure(self) -> None:
        """`core.config` has changed."""

    async def stop(self) -> None: ...
