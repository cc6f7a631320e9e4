"""Starts, moves and stops the daemon's web server."""

from feedhost.actions.core import Core
from feedhost.commands.table import Command


class Website:
    def __init__(self, core: Core) -> None:
        self.commands: list[Command] = []

    async def start(self) -> None: ...

    async def reconfigure(self) -> None:
        """`core.config` has changed."""

    async def stop(self) -> None: ...
