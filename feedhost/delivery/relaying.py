"""Gets a line to the daemon that can say it, when that is not this process."""

import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress

import msgspec
from twisted.internet.defer import Deferred

from feedhost.problems import FeedhostError, Problem
from feedhost.reactor import Reactor
from feedhost.room import Room
from feedhost.store.announcing import relay
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store

log = logging.getLogger(__name__)


class Relay:
    def __init__(
        self,
        reactor: Reactor,
        store: Store,
        say: Callable[[Room, Problem], Awaitable[None]],
        can_reach: Callable[[Room], bool],
        owners_present: Callable[[], Collection[Room]],
    ) -> None:
        self._reactor = reactor
        self._store = store
        self._say = say
        self._can_reach = can_reach
        self._owners_present = owners_present
        self._spoke: set[Room] = set()  # the addresses of owners who just did
        self._untold: list[str] = []  # until they are on disk
        self._job = Job(reactor, "relaying", self._step)
        store.on(Topic.RELAY, self.wake)

    def wake(self) -> None:
        self._job.wake()

    async def leave(self, place: Room, text: str) -> None:
        await self._store.write(relay.leave, place, [text], self._reactor.seconds())

    def leave_for_owners(self, notice: Problem) -> None:
        """It is stored unworded, since it is not known who will hear it."""
        self._untold.append(msgspec.json.encode(notice).decode())
        self.wake()

    def owner_spoke(self, address: Room) -> None:
        self._spoke.add(address)
        self.wake()

    def tell(self, place: Room, notice: Problem) -> None:
        async def attempt() -> None:
            try:
                await self._say(place, notice)
            except FeedhostError as error:
                log.info("could not tell %s: %s", place, error)

        Deferred.fromCoroutine(attempt())

    async def stop(self) -> None:
        await self._job.stop()
        with suppress(FeedhostError):  # they are in the log
            await self._save_untold()

    async def _save_untold(self) -> None:
        del self._untold[: -relay.MOST_UNTOLD]
        if texts := list(self._untold):
            await self._store.write(relay.leave, None, texts, self._reactor.seconds())
            del self._untold[: len(texts)]

    async def _step(self) -> None:
        await self._save_untold()
        waiting = await self._store.read(relay.places)
        owners, self._spoke = {*self._owners_present(), *self._spoke}, set()
        if ours := [place for place in waiting if (self._can_reach(place) if place else owners)]:
            for place, text in await self._store.write(relay.take, ours, self._reactor.seconds()):
                for address in [place] if place else owners:
                    self.tell(address, Problem.quoting(text) if place else _notice(text))


def _notice(stored: str) -> Problem:
    try:
        return msgspec.json.decode(stored, type=Problem)
    except msgspec.DecodeError:  # format 0001 kept the English sentence
        return Problem.quoting(stored)
