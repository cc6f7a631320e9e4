"""The daemon's housekeeping: pruning, and putting things right after the clock was set."""

import logging

from feedhost.actions.core import Core
from feedhost.config.duration import DAY, HOUR, spell
from feedhost.delivery.timing import MOST_SECONDS_BETWEEN_RETRIES
from feedhost.service.clock import steady_seconds, watch_clock
from feedhost.store import tidying
from feedhost.store.job import Job

log = logging.getLogger(__name__)

FIRST_DELAY = 2  # seconds, so that it costs the start nothing
BETWEEN_SWEEPS = HOUR
# A clock that leaps ahead may be wrong, and pruning by it could not be undone.
SUSPECT_JUMP, SUSPECT_SECONDS = HOUR, DAY


class Upkeep:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._jump = 0.0  # not yet made up for
        self._suspect_until = 0.0
        self._stopped = False
        self._pruning = Job(core.reactor, "pruning", self._prune)
        self._unwinding = Job(core.reactor, "following the clock", self._unwind)

    def start(self) -> None:
        watch_clock(self._core.reactor, self._clock_moved)
        self._unwinding.wake(FIRST_DELAY)  # it may have been set while we were not running
        self._pruning.wake(FIRST_DELAY)

    def reconfigure(self) -> None:
        self._pruning.wake()

    async def stop(self) -> None:
        self._stopped = True
        await self._pruning.stop()
        await self._unwinding.stop()

    def _clock_moved(self, jump: float) -> None:
        log.warning(
            "the clock was set %s by %s", "forward" if jump > 0 else "back", spell(abs(jump) + 1)
        )
        if jump > SUSPECT_JUMP:
            self._suspect_until = steady_seconds() + SUSPECT_SECONDS
        self._jump += jump
        self._unwinding.wake()

    async def _unwind(self) -> None:
        core, jump = self._core, self._jump
        if jump:
            await core.poller.reconfigure(core.config.fetch)
        # One machine's clock says nothing about the waits that the others have noted.
        shift = 0 if core.store.shared else jump
        await core.store.write(tidying.unwind, core.now(), shift, MOST_SECONDS_BETWEEN_RETRIES + 1)
        self._jump -= jump

    async def _prune(self) -> float:
        core = self._core
        retention = core.config.retention
        removed = {"items": 0, "feeds": 0}
        for sweep in tidying.sweeps(core.now(), retention):
            found: tidying.Keys = ()
            while self._may_prune() and (found := await core.store.read(sweep.find, found)):
                await core.store.write(sweep.remove, found)
                removed[sweep.table.name] = removed.get(sweep.table.name, 0) + len(found)
        if removed["items"] or removed["feeds"]:
            log.info("pruned old items: %(items)d; feeds that nobody wants: %(feeds)d", removed)
        return max(min(retention or BETWEEN_SWEEPS, BETWEEN_SWEEPS), FIRST_DELAY)

    def _may_prune(self) -> bool:
        return not (self._stopped or self._jump) and steady_seconds() > self._suspect_until
