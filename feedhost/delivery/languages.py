"""Each room's and private chat's language, in memory so that a reply needs no query."""

from twisted.internet.defer import DeferredLock

from feedhost.language import ENGLISH, catalogue
from feedhost.reactor import Reactor
from feedhost.room import Room
from feedhost.store.announcing import languages
from feedhost.store.engine.job import Job
from feedhost.store.engine.signals import Topic
from feedhost.store.engine.threads import Store
from feedhost.threads import in_thread


class Languages:
    def __init__(self, reactor: Reactor, store: Store) -> None:
        self._reactor = reactor
        self._store = store
        self._chosen: dict[Room, str] = {}
        self._reading = DeferredLock()
        self._job = Job(reactor, "reading rooms' languages", self.refresh)
        store.on(Topic.ROOMS, self._job.wake)

    def of(self, place: Room) -> str:
        return self._chosen.get(place, ENGLISH)

    async def refresh(self) -> None:
        async with self._reading:
            chosen = await self._store.read(languages.chosen)
            for language in {*chosen.values()} - {*self._chosen.values()}:
                # Now, or its first reply would stall the rest.
                await in_thread(self._reactor, catalogue, language)
            self._chosen = chosen

    async def stop(self) -> None:
        await self._job.stop()
