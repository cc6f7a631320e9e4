"""The daemon's life: start, reload on SIGHUP, and stop."""

import gc
import logging
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from twisted.internet.defer import CancelledError, Deferred, DeferredLock, FirstError, gatherResults

from feedhost import __version__
from feedhost.actions.core import Core
from feedhost.actions.own_filters import judging_job
from feedhost.chat.kinds import KINDS
from feedhost.commands import builtin
from feedhost.commands.dispatch import Dispatcher
from feedhost.config import Config
from feedhost.config.home import Home
from feedhost.config.load import load_config
from feedhost.delivery.matching import Matcher
from feedhost.delivery.senders import Senders
from feedhost.net.client import Client
from feedhost.net.tls import Trust
from feedhost.plugin_host.after_store import AfterStoreQueues
from feedhost.plugin_host.service_hooks import ServiceHooks
from feedhost.polling.deciding import describe
from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.service import logs
from feedhost.service.maintenance import Maintenance
from feedhost.service.memory import MemoryReturn
from feedhost.service.plugins import PluginUpdater
from feedhost.service.rank_watcher import watch_ranks
from feedhost.service.routes import route
from feedhost.service.run_options import RunOptions, follow
from feedhost.service.systemd import Systemd
from feedhost.service.website import Website
from feedhost.service.wiring import open_client, open_core
from feedhost.store.engine.database import StoreError
from feedhost.store.engine.job import Job
from feedhost.store.engine.lock_holders import DAEMON
from feedhost.store.search.catching_up import redacting_job
from feedhost.store.search.merging import merging_job

if TYPE_CHECKING:
    from feedhost.polling.websub.subscriber import Subscriber

log = logging.getLogger(__name__)

LAST_LINES_SECONDS = 5
# A fetch that began under the old settings has this long to finish on the old client.
OLD_CLIENT_SECONDS = 600


async def serve(reactor: Reactor, home: Home, options: RunOptions, sockets: Sequence[int]) -> None:
    """Run until cancelled. `sockets` are those that systemd passed."""
    config, feed_rooms = options.apply(load_config(home, KINDS))
    logs.set_format(config.log_format)
    async with open_core(reactor, home, config, daemon=True) as core, AsyncExitStack() as stack:
        await Daemon(core, options, sockets).start(stack)
        following = [
            Deferred.fromCoroutine(follow(core, room, address))
            for address in options.feeds
            for room in feed_rooms
        ]
        try:
            await gatherResults([*following, Deferred()], consumeErrors=True)
        except FirstError as first:
            if not first.subFailure.check(CancelledError):
                first.subFailure.raiseException()
        log.info("stopping")


class Daemon:
    def __init__(
        self,
        core: Core,
        options: RunOptions,
        sockets: Sequence[int] = (),
        rolls_back: bool = True,
    ) -> None:
        self._core = core
        self._options = options
        self._senders = Senders(core.reactor, core.store, partial(route, core))
        self._plugin_updater = PluginUpdater(core, rolls_back)
        self._website = Website(core, sockets)
        self._websub: Subscriber | None = None
        self._systemd = Systemd(core)
        self._maintenance = Maintenance(core)
        self._rescheduling = Job(
            core.reactor, "rescheduling feeds", lambda: core.poller.reconfigure(core.config.fetch)
        )
        self._reloading = DeferredLock()

    async def start(self, stack: AsyncExitStack) -> None:
        """Each part's stop goes on the stack, so they run in the opposite order."""
        core, networks = self._core, self._core.networks
        networks.kinds.check(core.config)
        await self._plugin_updater.check(core.config)
        await self._reloading.acquire()  # a SIGHUP waits until we have started
        signal.signal(signal.SIGHUP, self._hung_up)
        stack.push_async_callback(self._maintenance.stop)
        self._maintenance.start()
        stack.push_async_callback(judging_job(core).stop)
        stack.push_async_callback(redacting_job(core.reactor, core.store).stop)
        stack.push_async_callback(merging_job(core.reactor, core.store).stop)
        core.store.listen()
        await core.store.locks.wait_for(DAEMON + core.store.locks.holder)
        log.info("feedhost %s is running on %s", __version__, core.home.path)
        networks.messages.add(Dispatcher(core, builtin.COMMANDS).heard)
        networks.room_ready.add(self._senders.wake)
        stack.push_async_callback(watch_ranks(core).stop)

        matcher = Matcher(core.reactor, core.store, lambda room: networks.is_ours(room.network))
        networks.room_ready.add(matcher.wake)
        stack.push_async_callback(matcher.stop)
        matcher.wake()

        stack.push_async_callback(self._leave_chat)
        # Before the first command can be heard.
        await self._with_database("reading rooms' languages", networks.languages.refresh)
        networks.open_console(interactive=not core.config.chat)
        await networks.connect(core.config)
        if not core.config.chat:
            log.info("no chat is configured, so this terminal is the room; try: help")
        core.plugins.changed.add(lambda: networks.deliver_to(core.plugins.hooks.destinations))
        networks.deliver_to(core.plugins.hooks.destinations)
        core.poller.observers.append(MemoryReturn(core.reactor, core.store).observe)
        await self._with_database("starting to poll", core.poller.start)
        stack.push_async_callback(self._rescheduling.stop)
        after_store = AfterStoreQueues(
            core.reactor, core.store, core.plugins, lambda feed: core.store.read(describe, feed)
        )
        stack.push_async_callback(after_store.stop)
        after_store.start()
        services = ServiceHooks(core.reactor, core.plugins, core.store.locks)
        stack.push_async_callback(services.stop)
        services.start()
        core.plugins.changed.add(core.plugins.hooks.start_routes)
        core.plugins.hooks.start_routes()
        stack.push_async_callback(self._plugin_updater.stop)
        self._plugin_updater.start()
        stack.push_async_callback(self._website.stop)
        await self._with_database("starting the web reader", self._website.start)
        stack.push_async_callback(self._stop_websub)
        self._wake_websub()
        stack.callback(self._systemd.stopping)
        self._systemd.ready()
        gc.freeze()
        self._reloading.release()

    async def _with_database(self, name: str, step: Callable[[], Awaitable[None]]) -> None:
        """Once we run, a database that goes away is waited for, however soon that happens."""
        done: Deferred[None] = Deferred()

        async def attempt() -> None:
            try:
                await step()
            except StoreError:
                raise
            except Exception:
                done.errback()
            else:
                done.callback(None)

        job = Job(self._core.reactor, name, attempt)
        job.wake()
        try:
            await done
        finally:
            await job.stop()

    def _wake_websub(self) -> None:
        """It is not even imported until `web.url` is set."""
        core = self._core
        if core.config.web.url and not self._websub:
            from feedhost.polling.websub.subscriber import Subscriber

            self._websub = Subscriber(core.reactor, core.store, core.fetcher, lambda: core.config)
            self._websub.start()
        if self._websub:
            self._websub.wake()

    async def _stop_websub(self) -> None:
        if self._websub:
            await self._websub.stop()

    async def _leave_chat(self) -> None:
        """A line in flight gets a moment to be confirmed, so that a clean stop repeats none."""
        core = self._core
        giving_up = core.reactor.callLater(
            LAST_LINES_SECONDS, lambda: Deferred.fromCoroutine(core.networks.stop())
        )
        await self._senders.stop()
        if giving_up.active():
            giving_up.cancel()
        await core.networks.stop()

    def _hung_up(self, *_: object) -> None:
        self._core.reactor.callFromThread(self._reloading.run, self._reload)

    async def _reload(self) -> None:
        self._systemd.reloading()
        try:
            await self._read_config()
        finally:
            self._systemd.ready()

    async def _read_config(self) -> None:
        core = self._core
        try:
            config, client = await self._prepare()
        except Exception as error:
            if not isinstance(error, FeedhostError):
                log.exception("the reload failed unexpectedly")
            cause = (
                error.problem if isinstance(error, FeedhostError) else Problem.quoting(str(error))
            )
            core.networks.tell_owners(Problem("service.not_reloaded", cause=cause))
            return
        if config.database != core.config.database:
            log.warning("a change of database takes effect at the next start")
        await self._switch(replace(config, database=core.config.database), client)
        log.info("reloaded %s", core.home.config)

    async def _prepare(self) -> tuple[Config, Client]:
        """All of a reload that can fail. Only the last step changes anything, and then wholly."""
        core = self._core
        config, _ = self._options.apply(load_config(core.home, KINDS))
        core.networks.kinds.check(config)
        await self._plugin_updater.check(config)
        _try_certificates(config)
        client = open_client(core.reactor, core.home, config)
        if config.web.listen != core.config.web.listen:
            await self._website.move(config.web.listen)
        return config, client

    async def _switch(self, config: Config, client: Client) -> None:
        """What needs the database is left to jobs, which try again until it answers."""
        core = self._core
        core.config = config
        logs.set_format(config.log_format)
        retired, core.fetcher.client = core.fetcher.client, client
        core.reactor.callLater(OLD_CLIENT_SECONDS, lambda: Deferred.fromCoroutine(retired.close()))
        self._rescheduling.wake()
        self._wake_websub()
        self._plugin_updater.reconfigure()
        await core.networks.connect(config)
        self._maintenance.reconfigure()
        try:
            await self._website.start()
        except FeedhostError as error:
            log.warning("no link to make an admin could be logged: %s", error)


def _try_certificates(config: Config) -> None:
    """They are otherwise first read when a connection needs them."""
    certificates = {chat.certificate for chat in config.chat.values() if chat.certificate}
    for certificate in certificates or ([None] if config.ca_file else []):
        Trust(config.ca_file).for_host("localhost", certificate)
