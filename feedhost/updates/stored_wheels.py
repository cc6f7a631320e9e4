"""A version's wheels, on their way into the database and out of it."""

import sys
import sysconfig
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from itertools import count
from typing import TYPE_CHECKING

from sqlalchemy import Connection
from twisted.internet.defer import DeferredLock

from feedhost.problems import FeedhostError
from feedhost.reactor import Reactor
from feedhost.store.engine.threads import Store
from feedhost.store.plugins import wheels as rows
from feedhost.threads import in_thread

if TYPE_CHECKING:
    from feedhost.updates.wheels import Wheel

_AT_ONCE = 16 * rows.PIECE  # bytes in one transaction

# Gets a verified wheel, and returns a blocking function from a start and a length to its bytes.
Get = Callable[["Wheel"], Awaitable[Callable[[int, int], bytes]]]


class NoWheels(FeedhostError):
    """A version has libraries, but the database lacks those for this machine."""


def platform() -> str:
    """Such as cpython-312-x86_64-linux-gnu."""
    return sysconfig.get_config_var("SOABI") or f"{sys.implementation.cache_tag}-{sys.platform}"


def wheels_for(conn: Connection, plugin: str, version: str) -> Sequence["Wheel"]:
    """The set that was got for such a machine, or else one that it can load all the same."""
    if not (sets := rows.sets_of(conn, version)):
        return ()
    from feedhost.updates.platforms import HERE
    from feedhost.updates.wheels import Wheel

    for made_for in sorted(sets, key=lambda each: each != platform()):
        found = [Wheel(*listed) for listed in sets[made_for]]
        fits = made_for == platform() or all(wheel.fits(HERE) for wheel in found)
        if fits and all(rows.is_whole(conn, wheel.sha256, wheel.size) for wheel in found):
            return found
    raise NoWheels("plugins.no_wheels_here", name=plugin, here=HERE)


class StoredWheels:
    def __init__(self, reactor: Reactor, store: Store) -> None:
        self._reactor = reactor
        self._store = store
        self._getting: dict[str, DeferredLock] = defaultdict(DeferredLock)  # by digest

    async def add(self, plugin: str, version: str, wheels: Sequence["Wheel"], get: Get) -> None:
        """`get` is asked only for those that the database lacks."""
        listed = [(wheel.file, wheel.size, wheel.sha256) for wheel in wheels]
        now = self._reactor.seconds()
        await self._store.write(rows.need, plugin, version, platform(), listed, now)
        for wheel in wheels:
            async with self._getting[wheel.sha256]:
                if not await self._store.read(rows.is_whole, wheel.sha256, wheel.size):
                    read = await get(wheel)
                    for start in range(0, wheel.size, _AT_ONCE):
                        content = await in_thread(self._reactor, read, start, _AT_ONCE)
                        await self._store.write(rows.add_pieces, wheel.sha256, start, content)
            if (lock := self._getting.get(wheel.sha256)) and not lock.locked:
                del self._getting[wheel.sha256]

    def pieces(self, wheel: "Wheel") -> Iterator[bytes]:
        """This blocks."""
        for number in count():
            with self._store.database.read() as conn:
                piece = rows.piece(conn, wheel.sha256, number)
            if piece is None:
                return
            yield piece
