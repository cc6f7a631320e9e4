"""Sends the outbox to the rooms: one line in flight for each, marked sent once confirmed."""

import logging
import time
from collections.abc import Awaitable, Callable

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.chat.network import Offline
from feedhost.config.duration import DAY
from feedhost.delivery import planning, timing
from feedhost.delivery.planning import Announcement, Needs
from feedhost.delivery.render import Style
from feedhost.fair_queue import FairQueue
from feedhost.plugin_host.process import PluginFailed
from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor
from feedhost.room import Room
from feedhost.store.announcing import outbox
from feedhost.store.announcing.outbox import Row
from feedhost.store.engine.job import Job
from feedhost.store.engine.lock_holders import NETWORK
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)

OFFLINE_RETRY_SECONDS = 1
# Timers stand still while the machine sleeps.
LONGEST_WAIT = 600
# Of the store's threads, so that a crowd of rooms leaves it room for other work.
QUEUE_AT_STORE = 2


class Route(Struct, frozen=True):
    """The way to one room. `send` returns once the line is confirmed."""

    style: Style
    send: Callable[[Announcement], Awaitable[None]]


class Senders:
    def __init__(
        self, reactor: Reactor, store: Store, route: Callable[[Room], Route | None]
    ) -> None:
        """`route` gives None for a room that cannot be reached from here just now."""
        self._reactor = reactor
        self._store = store
        self._route = route
        self._turns = FairQueue(QUEUE_AT_STORE)
        self._jobs: dict[Room, Job] = {}
        self._dispatch = Job(reactor, "delivery", self._wake_due_rooms)
        store.on(Topic.OUTBOX, self.wake)

    def wake(self) -> None:
        self._dispatch.wake()

    async def stop(self) -> None:
        """Lines in flight are seen through, so that a clean stop repeats none."""
        await self._dispatch.stop()
        for stopping in [job.stop() for job in self._jobs.values()]:
            await stopping

    async def _wake_due_rooms(self) -> float | None:
        now = self._reactor.seconds()
        times = await self._store.read(planning.due_times, now)
        for room in (room for room, due in times.items() if due <= now):
            if room not in self._jobs:
                sender = RoomSender(
                    self._reactor, self._store, room, self._route, self._turns, self.wake
                )
                self._jobs[room] = Job(self._reactor, f"delivery to {room}", sender.step)
            self._jobs[room].wake()
        later = [due - now for due in times.values() if due > now]
        return min(*later, LONGEST_WAIT) if later else None


class RoomSender:
    def __init__(
        self,
        reactor: Reactor,
        store: Store,
        room: Room,
        route: Callable[[Room], Route | None],
        turns: FairQueue,
        finished: Callable[[], None],
    ) -> None:
        """`finished` is called when all that was due has been said."""
        self._reactor = reactor
        self._store = store
        self._room = room
        self._route = route
        self._turns = turns
        self._finished = finished
        # Kept until it is on disk, so that a failing database does not make us repeat the line.
        self._confirmed: Row | None = None
        self._resting_until = 0.0  # a destination asked us to wait
        self._steps = 0  # since it was last idle

    async def step(self) -> float | None:
        await self._mark_sent()
        if (route := self._route(self._room)) is None:
            return None
        if (rest := self._resting_until - time.monotonic()) > 0:
            return rest
        chosen = await self._choose(route.style)
        if chosen is None:
            if self._steps:
                self._steps = 0
                self._finished()
            return None
        self._steps += 1
        if self._route(self._room) is None:  # we may have been frozen meanwhile
            return None
        try:
            await route.send(chosen)
        except Offline:
            return OFFLINE_RETRY_SECONDS
        except FeedhostError as refusal:
            await self._put_off(chosen, refusal)
        else:
            self._confirmed = chosen.row
            await self._mark_sent()
        return 0

    async def _choose(self, style: Style) -> Announcement | None:
        def read(conn: Connection) -> Announcement | Needs | None:
            self._store.locks.check(conn, NETWORK + self._room.network)
            return planning.next_announcement(conn, self._room, style, self._reactor.seconds())

        while True:
            async with self._turns.turn(self._steps):
                if not isinstance(chosen := await self._store.read(read), Needs):
                    return chosen
            self._steps += 1
            async with self._turns.turn(self._steps):
                await self._store.write(
                    planning.arrange, self._room, style, self._reactor.seconds()
                )

    async def _mark_sent(self) -> None:
        if self._confirmed is not None:
            async with self._turns.turn(-1):  # ahead of the rest: a crash now would repeat it
                await self._store.write(outbox.mark_sent, self._confirmed, self._reactor.seconds())
            self._confirmed = None

    async def _put_off(self, refused: Announcement, refusal: FeedhostError) -> None:
        row = refused.row
        if not row.refusals:
            log.warning("%s refused a line from %s: %s", self._room, refused.source.name, refusal)
        retry_at = timing.retry_at(row.refusals, self._reactor.seconds())
        await self._store.write(outbox.mark_refused, row, refusal.problem, retry_at)
        if isinstance(refusal, PluginFailed) and refusal.retry_after:
            self._resting_until = time.monotonic() + min(refusal.retry_after, DAY)
