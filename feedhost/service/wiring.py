"""Builds the core that the daemon and one-shot commands both run on, and takes it down."""

import hashlib
import os
import signal
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, TypeVar, cast

from twisted.internet.defer import CancelledError, Deferred
from twisted.python.failure import Failure

from feedhost.actions.core import Core
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.delivery.networks import Networks
from feedhost.net.client import Client
from feedhost.net.tls import Trust
from feedhost.plugin_host.chat.kinds import AllKinds
from feedhost.plugin_host.registry import Registry
from feedhost.polling.fetching import Fetcher
from feedhost.polling.poller import Poller
from feedhost.reactor import Reactor
from feedhost.service.memory import use_one_arena
from feedhost.service.plugin_services import PluginServices
from feedhost.service.plugins import built_in_commands
from feedhost.store.engine.database import Database
from feedhost.store.engine.threads import Store
from feedhost.updates.installer import Installer

T = TypeVar("T")

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def node_name(home: Home) -> str:
    """The same after a restart, so that a daemon can take back its own leases at once."""
    return f"{socket.gethostname()}-{hashlib.sha256(bytes(home.path)).hexdigest()[:8]}"


def open_client(reactor: Reactor, home: Home, config: Config) -> Client:
    return Client(reactor, config.fetch, Trust(config.ca_file), home.known_hosts)


@asynccontextmanager
async def open_core(
    reactor: Reactor, home: Home, config: Config, daemon: bool
) -> AsyncIterator[Core]:
    async with AsyncExitStack() as stack:
        store = Store(reactor, Database(home, config.database))
        stack.callback(store.close)
        stack.push_async_callback(store.locks.stop)
        services = PluginServices(lambda: core, fires_timers=daemon)
        plugins = Registry(reactor, services, built_in_commands)
        networks = Networks(reactor, store, AllKinds(reactor, plugins))
        stack.push_async_callback(networks.stop)
        fetcher = Fetcher(reactor, store, open_client(reactor, home, config), plugins)
        stack.push_async_callback(fetcher.close)
        stack.push_async_callback(plugins.stop)
        node = node_name(home) + ("" if daemon else f"-{os.getpid()}")
        poller = Poller(reactor, store, fetcher, plugins, config.fetch, node)
        stack.push_async_callback(poller.stop)
        installer = Installer(reactor, home, config, store, plugins)
        core: Core = Core(
            reactor, home, config, store, plugins, fetcher, poller, networks, installer
        )
        await installer.load()
        yield core


def run_reactor(reactor: Reactor, main: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run until `main` ends. SIGINT and SIGTERM cancel it, and it gets to clean up."""
    outcome: list[T | Failure] = []

    def begin() -> None:
        running = Deferred.fromCoroutine(main())
        running.addBoth(outcome.append).addBoth(lambda _: reactor.callLater(0, reactor.stop))

        def interrupt(*_: object) -> None:
            for number in _STOP_SIGNALS:  # a second one ends us at once
                signal.signal(number, signal.SIG_DFL)
            reactor.callFromThread(running.cancel)

        for number in _STOP_SIGNALS:
            signal.signal(number, interrupt)

    use_one_arena()
    reactor.callWhenRunning(reactor.callLater, 0, begin)
    reactor.run()
    if isinstance(result := outcome[0], Failure):
        if result.check(CancelledError):
            raise KeyboardInterrupt
        result.raiseException()
    return result


def run_once(home: Home, config: Config, work: Callable[[Core], Awaitable[T]]) -> T:
    """For a command that needs the network, whether or not a daemon is running."""
    from twisted.internet import reactor as installed

    reactor = cast(Reactor, installed)

    async def main() -> T:
        async with open_core(reactor, home, config, daemon=False) as core:
            return await work(core)

    return run_reactor(reactor, main)
