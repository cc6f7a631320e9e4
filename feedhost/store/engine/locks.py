"""Named locks, for what only one process may do at a time. On SQLite all are simply ours.

A lock is a lease by the server's clock, renewed outside the writers' queue. Its holder stops
trusting it, by its own steady clock, before anyone else can take it.
"""

import logging
import os
import secrets
import socket
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, bindparam, select
from twisted.internet.task import deferLater

from feedhost.reactor import Reactor
from feedhost.store.engine.job import Job
from feedhost.store.engine.lock_holders import LEASE, LIVE, NOW
from feedhost.store.engine.rows import insert
from feedhost.store.engine.transactions import StoreError
from feedhost.store.schema.cluster import locks

log = logging.getLogger(__name__)

# All in seconds.
TRUSTED = 9
RENEW = 1
ACQUIRE_RETRY = 0.05
ACQUIRE_PATIENCE = 30

Run = Callable[[Callable[[Connection], set[str]]], Awaitable[set[str]]]

_HELD = select(locks.c.name).filter_by(name=bindparam("name"), holder=bindparam("holder"))


class Locks:
    def __init__(self, reactor: Reactor, shared: bool, run: Run) -> None:
        """`run` does work on a thread, outside any transaction."""
        self.holder = f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}"
        self.observers: list[Callable[[], None]] = []  # told when a lock is gained or lost
        self._reactor = reactor
        self._shared = shared
        self._run = run
        self._wanted: set[str] = set()
        self._held: set[str] = set()
        self._dropped: set[str] = set()
        self._once: set[str] = set()  # renewed, but never taken a second time
        self._trusted_until = 0.0
        self._lapse_timer: Any = None
        self._renewing = Job(reactor, "holding locks", self._renew)

    def want(self, name: str) -> None:
        """Take the lock whenever it is free, and keep it until `drop`."""
        if self._shared and name not in self._wanted:
            self._wanted.add(name)
            self._renewing.wake()

    def drop(self, name: str) -> None:
        if name in self._wanted:
            self._wanted.remove(name)
            self._held.discard(name)
            self._once.discard(name)
            self._dropped.add(name)
            self._renewing.wake()

    def holds(self, name: str) -> bool:
        return not self._shared or (name in self._held and time.monotonic() < self._trusted_until)

    async def acquire(self, name: str) -> None:
        """Wait for the lock. If it is lost before `drop`, it stays lost, and `check` says so."""
        await self.wait_for(name)
        if self._shared:
            self._once.add(name)

    async def wait_for(self, name: str) -> None:
        self.want(name)
        give_up_at = time.monotonic() + ACQUIRE_PATIENCE
        while not self.holds(name):
            if time.monotonic() > give_up_at:
                self.drop(name)
                raise StoreError("store.lock_not_got", name=name)
            self._renewing.wake()
            await deferLater(self._reactor, ACQUIRE_RETRY)

    def check(self, conn: Connection, name: str) -> None:
        """Fail the transaction unless the lock is ours by the database's own account."""
        if self._shared and conn.scalar(_HELD, {"name": name, "holder": self.holder}) is None:
            raise StoreError("store.lock_lost", name=name)

    async def stop(self) -> None:
        for name in list(self._wanted):
            self.drop(name)
        await self._renewing.stop()
        if self._dropped:
            with suppress(StoreError):  # they run out by themselves
                await self._renew()
        self._cancel_lapse()

    async def _renew(self) -> float | None:
        asked_at = time.monotonic()
        wanted, once, dropped = set(self._wanted), set(self._once), set(self._dropped)
        taken = await self._run(
            lambda conn: self._take(conn, wanted - once, once, dropped - wanted)
        )
        self._dropped -= dropped - (wanted - self._wanted)
        if time.monotonic() >= self._trusted_until:
            self._lapse()
        self._cancel_lapse()
        self._trusted_until = asked_at + TRUSTED
        if held := taken & self._wanted:
            left = max(self._trusted_until - time.monotonic(), 0)
            self._lapse_timer = self._reactor.callLater(left, self._lapse)
        self._hold(held)
        return RENEW if self._wanted else None

    def _take(
        self, conn: Connection, wanted: set[str], once: set[str], dropped: set[str]
    ) -> set[str]:
        ours = locks.c.holder == self.holder
        lease = {"holder": self.holder, "until": NOW + LEASE}
        for name in dropped:
            conn.execute(locks.delete().where(locks.c.name == name, ours))
        renewing = locks.update().where(ours).values(lease)
        kept = {
            name for name in once if conn.execute(renewing.where(locks.c.name == name)).rowcount
        }
        if not wanted:
            return kept
        # In one order for everyone, or two of these statements could deadlock.
        taking = insert(conn, locks).values([{"name": name, **lease} for name in sorted(wanted)])
        taking = taking.on_conflict_do_update(["name"], set_=lease, where=ours | ~LIVE)
        return kept | set(conn.scalars(taking.returning(locks.c.name)))

    def _lapse(self) -> None:
        if self._held:
            log.warning("out of touch with the database for %d seconds; standing down", TRUSTED)
        self._hold(set())

    def _cancel_lapse(self) -> None:
        if self._lapse_timer and self._lapse_timer.active():
            self._lapse_timer.cancel()

    def _hold(self, names: set[str]) -> None:
        if names != self._held:
            self._held = names
            for observer in self.observers:
                observer()
