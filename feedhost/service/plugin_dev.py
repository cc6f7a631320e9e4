"""`plugin dev`: a daemon in a scratch home, which installs one folder again whenever it changes."""

import logging
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from twisted.internet.task import deferLater
from twisted.internet.threads import deferToThread

from feedhost.actions import plugins
from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.config.settings import WebSettings
from feedhost.plugin_host.package import read_package
from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor
from feedhost.service.daemon import Daemon
from feedhost.service.logs import start_logging
from feedhost.service.run_options import RunOptions
from feedhost.service.steady_reactor import install_reactor
from feedhost.service.wiring import open_core, run_reactor
from feedhost.updates import limits
from feedhost.updates.bundle import packed_files


def run_plugin_dev(folder: Path, yours: Config) -> None:
    folder = read_package(folder).folder
    config = Config(
        ca_file=yours.ca_file, fetch=yours.fetch, plugins=yours.plugins, web=WebSettings(listen="")
    )
    reactor = install_reactor()
    start_logging(logging.INFO)
    with tempfile.TemporaryDirectory(prefix="feedhost-dev-") as home, suppress(KeyboardInterrupt):
        run_reactor(reactor, lambda: _work(reactor, Home(Path(home)), config, folder))


async def _work(reactor: Reactor, home: Home, config: Config, folder: Path) -> None:
    async with open_core(reactor, home, config, daemon=True) as core, AsyncExitStack() as stack:
        # Before the console opens, so that the first line typed finds the plugin.
        loaded = latest = _look(folder)
        await _load(core, folder)
        await Daemon(core, RunOptions(), rolls_back=False).start(stack)  # What was saved runs.
        while True:
            await deferLater(reactor, limits.DEV_POLL)
            before, latest = latest, await deferToThread(_look, folder)
            if loaded != latest == before:  # An editor may take several steps to save.
                loaded = latest
                await _load(core, folder)


async def _load(core: Core, folder: Path) -> None:
    try:
        await plugins.install_folder(core, folder)
    except (FeedhostError, OSError) as error:
        print(f"Not loaded: {error}", flush=True)
    else:
        commands = ", ".join(core.plugins.hooks.commands)
        print(f"Loaded {folder.name}" + (f". Try: {commands}" if commands else ""), flush=True)


def _look(folder: Path) -> dict[Path, tuple[int, int]]:
    seen = {}
    for path in packed_files(folder):
        with suppress(FileNotFoundError):
            status = path.stat()
            seen[path] = (status.st_ctime_ns, status.st_size)
    return seen
