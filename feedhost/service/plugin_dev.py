"""`plugin dev`: a daemon in a scratch home, which installs one folder again whenever it changes."""

import logging
import socket
import tempfile
from collections.abc import Collection
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path

from twisted.internet.task import deferLater

from feedhost.actions import plugin_installing
from feedhost.actions.core import Core
from feedhost.chat.kinds import scheme_of
from feedhost.chat.network import Line
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.config.settings import WebSettings
from feedhost.delivery.networks import Networks
from feedhost.plugin_host.package import Package, read_package
from feedhost.plugin_host.permissions import NETWORK
from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.service.daemon import Daemon
from feedhost.service.logs import start_logging
from feedhost.service.run_options import RunOptions
from feedhost.service.steady_reactor import install_reactor
from feedhost.service.wiring import open_core, run_reactor
from feedhost.store.engine.database import Database, StoreError
from feedhost.store.plugins import choices
from feedhost.store.plugins.choices import Choices
from feedhost.store.plugins.existing import existing_database
from feedhost.threads import in_thread
from feedhost.updates import limits, setups
from feedhost.updates.bundle import packed_files

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_NOT_LOADED = "Not loaded"


class _ConsoleForAll(Networks):
    """A line for a room that we are not connected to is printed, with the room's name."""

    def open_console(self, interactive: bool) -> None:
        super().open_console(interactive=True)

    async def say(self, room: Room, line: Line, *, reply: bool = False) -> None:
        if room.network not in self.open:
            room, line = CONSOLE_ROOM, Line.of(f"[{room}] {line.text}")
        await super().say(room, line, reply=reply)


def run_plugin_dev(folder: Path, your_home: Home, yours: Config, networks: Collection[str]) -> None:
    """Only the named `networks` are connected to, since a real daemon may be on the others."""
    for network in networks:
        if network.lower() not in yours.chat:
            raise FeedhostError("plugins.no_such_chat", network=network)
    package = read_package(folder)
    name, chosen = package.name, Choices()
    start_logging(logging.INFO)
    try:
        with existing_database(your_home, yours.database) as conn:
            chosen = choices.of(conn, name) if conn else chosen
    except StoreError as error:
        log.warning("what `plugin set` and `plugin allow` stored is left out: %s", error)
    config = Config(
        ca_file=yours.ca_file,
        fetch=yours.fetch,
        chat={network: yours.chat[network] for network in map(str.lower, networks)},
        plugins={name: yours.plugins[name]} if name in yours.plugins else {},
        web=WebSettings(listen=f"{_HOST}:{_free_port()}"),
    )
    reactor = install_reactor()
    with tempfile.TemporaryDirectory(prefix="feedhost-dev-") as path, suppress(KeyboardInterrupt):
        home = Home(Path(path))
        with closing(Database(home)) as database, database.write() as conn:
            choices.change_settings(conn, name, {**chosen.typed})
            # Not the network, since an author must find out that it has to be declared.
            for permission in chosen.allowed - {NETWORK}:
                choices.decide(conn, name, permission, True)
        secret = setups.secret_files(your_home, yours) | {str(your_home.path)}
        run_reactor(reactor, lambda: _work(reactor, home, config, package, secret))


async def _work(
    reactor: Reactor, home: Home, config: Config, package: Package, secret: frozenset[str]
) -> None:
    folder = package.folder
    async with open_core(reactor, home, config, daemon=True) as core, AsyncExitStack() as stack:
        core.installer.also_secret = secret
        core.networks = _ConsoleForAll(reactor, core.store, core.networks.kinds)
        # Before the console opens, so that the first line typed finds the plugin.
        loaded = latest = _look(folder)
        said = await _load(core, folder)
        tried = await core.store.read(choices.of, package.name)
        try:
            await Daemon(core, RunOptions(), rolls_back=False).start(stack)  # What was saved runs.
        finally:
            print(said, flush=True)
        while True:
            await deferLater(reactor, limits.DEV_POLL)
            before, latest = latest, await in_thread(reactor, _look, folder)
            is_saved = loaded != latest == before  # An editor may take several steps to save.
            # `plugin set` or `plugin allow` in the console may be what it was missing.
            if is_saved or (
                said.startswith(_NOT_LOADED)
                and tried != await core.store.read(choices.of, package.name)
            ):
                loaded, said = latest, await _load(core, folder)
                tried = await core.store.read(choices.of, package.name)
                print(said, flush=True)


async def _load(core: Core, folder: Path) -> str:
    try:
        installed = await plugin_installing.install_folder(core, folder)
    except (FeedhostError, OSError) as error:
        return f"{_NOT_LOADED}: {error}"
    hooks, name = core.plugins.hooks, installed.name
    commands = ", ".join(hooks.commands)
    routes = (
        f"{'|'.join(hook.methods)} http://{core.config.web.listen}/plugin/{name}{hook.path}"
        for _, hook in hooks.of_kind("web", name)
    )
    unconnected = (
        f"To try it, give a [chat.NAME] a {hook.name}:// url, and run this with --chat NAME"
        for _, hook in hooks.of_kind("network", name)
        if hook.name not in map(scheme_of, core.config.chat.values())
    )
    loaded = f"Loaded {folder.name}" + (f". Try: {commands}" if commands else "")
    taken = installed.taken.sentences() if installed.taken else ()
    return "\n".join([loaded, *taken, *routes, *unconnected])


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as server:
        return int(server.getsockname()[1])


def _look(folder: Path) -> dict[Path, tuple[int, int]]:
    seen = {}
    for path in packed_files(folder):
        with suppress(FileNotFoundError):
            status = path.stat()
            seen[path] = (status.st_ctime_ns, status.st_size)
    return seen
