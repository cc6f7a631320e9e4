"""The daemon's maintenance: pruning, and correcting stored times after the clock was set."""

import logging
from collections import Counter

from sqlalchemy import Connection

from feedhost.actions.accounts import CHAT_LINK_SECONDS, THROTTLE_SECONDS
from feedhost.actions.core import Core
from feedhost.config.duration import DAY, HOUR, MINUTE, spell
from feedhost.delivery.timing import MOST_SECONDS_BETWEEN_RETRIES
from feedhost.room import CONSOLE_ROOM
from feedhost.service.clock import both_clocks, steady_seconds, watch_clock
from feedhost.store.engine.job import Job
from feedhost.store.maintenance import retention
from feedhost.store.maintenance.running_time import LONGEST_DOUBT, History, Recorder
from feedhost.store.maintenance.scratch import remove_leftovers
from feedhost.store.readers import users

log = logging.getLogger(__name__)

FIRST_DELAY = 2  # seconds, so that it costs the start nothing
BETWEEN_SWEEPS = HOUR
MOST_BETWEEN_RECORDS = 10 * MINUTE


class Maintenance:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._jump = 0.0  # not yet made up for
        self._started = steady_seconds()
        self._recorder = Recorder()
        self._held_back = False
        self._stopped = False
        self._recording = Job(core.reactor, "recording the running time", self._keep_record)
        self._pruning = Job(core.reactor, "pruning", self._prune)
        self._following_clock = Job(core.reactor, "following the clock", self._follow_clock)

    def start(self) -> None:
        home = self._core.home
        for folder in (home.path, home.backups):
            remove_leftovers(folder)
        watch_clock(self._core.reactor, self._clock_moved)
        self._recording.wake()
        self._following_clock.wake(FIRST_DELAY)  # it may have been set while we were not running
        self._pruning.wake(FIRST_DELAY)

    def reconfigure(self) -> None:
        self._pruning.wake()

    async def stop(self) -> None:
        self._stopped = True
        for stopping in [
            job.stop() for job in (self._recording, self._pruning, self._following_clock)
        ]:
            await stopping

    def _clock_moved(self, jump: float) -> None:
        log.warning(
            "the clock was set %s by %s", "forward" if jump > 0 else "back", spell(abs(jump) + 1)
        )
        self._jump += jump
        self._recording.wake()
        self._following_clock.wake()

    def _record(self, conn: Connection) -> History:
        return self._recorder.record(conn, *both_clocks())

    async def _keep_record(self) -> float:
        await self._core.store.write(self._record)
        # Often at first, so that short runs count too.
        return min(max(steady_seconds() - self._started, FIRST_DELAY), MOST_BETWEEN_RECORDS)

    async def _follow_clock(self) -> None:
        core, jump = self._core, self._jump
        # One machine's clock says nothing about the waits that the others have noted.
        shift = 0 if core.store.shared else jump

        def write(conn: Connection) -> None:
            now = core.now()
            retention.follow_clock(conn, now, shift, MOST_SECONDS_BETWEEN_RETRIES + 1)
            users.follow_clock(conn, shift, now, THROTTLE_SECONDS, CHAT_LINK_SECONDS)

        if jump:
            await core.poller.reconfigure(core.config.fetch)
        await core.store.write(write)
        self._jump -= jump

    async def _prune(self) -> float:
        core = self._core
        kept_for = core.config.retention
        history = await core.store.write(self._record)
        self._explain_delay(history, kept_for)
        rooms, destinations = (
            {CONSOLE_ROOM, *core.networks.rooms},
            set(core.plugins.hooks.destinations),
        )
        left = await core.store.write(
            retention.rooms_long_left,
            history.running,
            lambda room: room in rooms or room.network in destinations,
        )
        removed: Counter[str] = Counter()
        for sweep in retention.sweeps(history.cutoff, kept_for, left):
            found: retention.Keys = ()
            while not self._stopped and (found := await core.store.read(sweep.find, found)):
                await core.store.write(sweep.remove, found)
                removed[sweep.table.name] += len(found)
        if removed["items"] or removed["feeds"]:
            log.info("pruned old items: %(items)d; feeds that nobody wants: %(feeds)d", removed)
        return max(min(kept_for or BETWEEN_SWEEPS, BETWEEN_SWEEPS), FIRST_DELAY)

    def _explain_delay(self, history: History, retention: float | None) -> None:
        said, self._held_back = self._held_back, False
        if retention and history.cutoff(retention) < self._core.now() - retention - DAY:
            self._held_back = True
            if not said:
                log.info(
                    "in case the date is wrong, old items may stay until feedhost has run for %s",
                    spell(min(retention, LONGEST_DOUBT)),
                )
