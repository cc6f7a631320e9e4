"""Carries the outbox to the rooms: one line in flight for each, marked sent once confirmed."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.chat.network import Offline
from feedhost.config.duration import DAY
from feedhost.delivery import timing
from feedhost.delivery.networks import network_of
from feedhost.delivery.planning import Letter, Style, next_letter
from feedhost.hosting.process import PluginFailed
from feedhost.model import FeedhostError
from feedhost.store import outbox
from feedhost.store.job import Job
from feedhost.store.locks import NETWORK
from feedhost.store.signals import Topic
from feedhost.store.threads import Store

log = logging.getLogger(__name__)

OFFLINE_RETRY_SECONDS = 1
# Timers stand still while the machine sleeps.
LONGEST_WAIT = 600


class Route(Struct, frozen=True):
    """The way to one room. `send` returns once the line is confirmed."""

    style: Style
    send: Callable[[Letter], Awaitable[None]]


class Couriers:
    def __init__(self, reactor: Any, store: Store, route: Callable[[str], Route | None]) -> None:
        """`route` gives None for a room that cannot be reached from here just now."""
        self._reactor = reactor
        self._store = store
        self._route = route
        self._jobs: dict[str, Job] = {}
        self._dispatch = Job(reactor, "delivery", self._wake_waiting_rooms)
        store.on(Topic.OUTBOX, self.wake)

    def wake(self) -> None:
        self._dispatch.wake()

    async def stop(self) -> None:
        """Lines in flight are seen through, so that a clean stop repeats none."""
        await self._dispatch.stop()
        for stopping in [job.stop() for job in self._jobs.values()]:
            await stopping

    async def _wake_waiting_rooms(self) -> None:
        for room in await self._store.read(outbox.waiting_rooms):
            if room not in self._jobs:
                courier = _Courier(self._reactor, self._store, room, self._route)
                self._jobs[room] = Job(self._reactor, f"delivery to {room}", courier.step)
            self._jobs[room].wake()


class _Courier:
    def __init__(
        self, reactor: Any, store: Store, room: str, route: Callable[[str], Route | None]
    ) -> None:
        self._reactor = reactor
        self._store = store
        self._room = room
        self._route = route
        # Kept until it is on disk, so that a failing database does not make us repeat the line.
        self._confirmed: int | None = None
        self._resting_until = 0.0  # a destination asked us to wait

    async def step(self) -> float | None:
        await self._mark_sent()
        if (route := self._route(self._room)) is None:
            return None
        if (rest := self._resting_until - time.monotonic()) > 0:
            return rest
        now: float = self._reactor.seconds()
        letter = await self._store.write(self._choose, route.style, now)
        if not isinstance(letter, Letter):
            return letter and min(letter - now, LONGEST_WAIT)
        if self._route(self._room) is None:  # we may have been frozen meanwhile
            return None
        try:
            await route.send(letter)
        except Offline:
            return OFFLINE_RETRY_SECONDS
        except FeedhostError as refusal:
            if not letter.row.refusals:
                log.warning(
                    "%s refused a line from %s: %s", self._room, letter.source.name, refusal
                )
            await self._store.write(self._put_off, letter, refusal)
            if isinstance(refusal, PluginFailed) and refusal.retry_after:
                self._resting_until = time.monotonic() + min(refusal.retry_after, DAY)
        else:
            self._confirmed = letter.row.id
            await self._mark_sent()
        return 0

    def _choose(self, conn: Connection, style: Style, now: float) -> Letter | float | None:
        self._store.locks.check(conn, NETWORK + network_of(self._room))
        return next_letter(conn, self._room, style, now)

    async def _mark_sent(self) -> None:
        if self._confirmed is not None:
            await self._store.write(outbox.mark_sent, self._confirmed, self._reactor.seconds())
            self._confirmed = None

    def _put_off(self, conn: Connection, letter: Letter, refusal: FeedhostError) -> None:
        retry_at = timing.retry_at(letter.row.refusals, self._reactor.seconds())
        outbox.mark_refused(conn, letter.row, str(refusal), retry_at)
