"""The locks behind side_by_side.py, and what frees them from a process that has stalled.

Nothing can deadlock, since all take them in one order: the writers' lock, the claims', feeds by
id, earlier reservations, and the turn.
"""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import SQLAlchemyError

log = logging.getLogger(__name__)

# A writer that leaves the server waiting this long, while it holds up another, is cut off.
STALLED_SECONDS = 4
CHECK_SECONDS = 1

# Advisory locks. A reservation is a lock on its last id, so it ends with its transaction.
_WRITERS = 0x66656564
_RESERVING, _TURN, _CLAIMING = (_WRITERS + each for each in (1, 2, 3))
_RESERVATIONS, _MOST_IDS = 0x6665 << 48, 1 << 48

_HELD = """
    SELECT pid, mode, classid::bigint << 32 | objid::bigint AS key FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 1 AND granted
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_RESERVED = f"""
    SELECT key - {_RESERVATIONS} FROM ({_HELD}) AS held
    WHERE mode = 'ExclusiveLock' AND key BETWEEN {_RESERVATIONS} AND {_RESERVATIONS + _MOST_IDS}
"""
# The server's own idle timeout misses a client that froze halfway through sending or receiving.
_CUT_OFF_STALLED = f"""
    SELECT pg_terminate_backend(pid) FROM ({_HELD}) AS held JOIN pg_stat_activity USING (pid)
    WHERE key = {_WRITERS} AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - interval '{STALLED_SECONDS} seconds'
      AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM pg_locks WHERE NOT granted)
"""


def locking(feed_ids: Collection[int] | None) -> str:
    """SQL that waits until a transaction may write these feeds, or for None, anything.

    The server grants the writers' lock in the order of asking, so polls cannot starve the others.
    """
    if feed_ids is None:
        return f"SELECT pg_advisory_xact_lock({_WRITERS})"
    ids = ",".join(map(str, feed_ids))
    return f"""
        SELECT pg_advisory_xact_lock_shared({_WRITERS});
        SELECT FROM feeds WHERE id = ANY('{{{ids}}}') ORDER BY id FOR NO KEY UPDATE
    """


class LockedOverlap:
    def __init__(self, conn: Connection) -> None:
        self._conn = conn
        self._earlier: list[int] = []  # the reservations that were open when ours was made
        self._last_id: int | None = None
        self._has_turn = False

    def reserve_ids(self, count: int) -> range:
        assert self._last_id is None and not self._has_turn, "ids would be committed out of order"
        run = self._conn.exec_driver_sql
        try:
            run(f"SELECT pg_advisory_lock({_RESERVING})")
            # Before the counter is read: one that ends meanwhile is then seen in one or the other.
            self._earlier = list(run(_RESERVED).scalars())
            last: int = run(f"""
                SELECT last, pg_advisory_xact_lock({_RESERVATIONS} + last) FROM (
                    SELECT greatest(max(value), {max(self._earlier, default=0)}) + {count} AS last
                    FROM counters WHERE name = 'items'
                ) AS reserved;
                SELECT pg_advisory_unlock({_RESERVING})
            """).scalar_one()
        except BaseException:
            self._conn.invalidate()  # a rollback would not give up the session's lock
            raise
        self._last_id = last
        return range(last - count + 1, last + 1)

    def take_turn(self) -> None:
        if self._has_turn:
            return
        steps = [f"SELECT pg_advisory_xact_lock_shared({_RESERVATIONS + i})" for i in self._earlier]
        steps.append(f"SELECT pg_advisory_xact_lock({_TURN})")
        if self._last_id is not None:
            steps.append(
                f"INSERT INTO counters VALUES ('items', {self._last_id})"
                " ON CONFLICT (name) DO UPDATE SET value = excluded.value"
            )
        self._conn.exec_driver_sql(";".join(steps))
        self._has_turn = True

    def take_turn_to_claim(self) -> None:
        self._conn.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_CLAIMING})")

    def finish(self) -> None:
        """Before the commit. With no ids and nothing shared, it needs no turn at all."""
        if self._last_id is not None:
            self.take_turn()


class StallWatch:
    """While one of our writers takes long, cuts off any stalled process that holds others up.

    It has a connection of its own, so that the writer keeps its place in every queue.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lock = threading.Lock()
        self._began: dict[object, float] = {}
        self._is_running = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        writer = object()
        with self._lock:
            self._began[writer] = time.monotonic()
            if not self._is_running:
                threading.Thread(target=self._run, name="store-stalls", daemon=True).start()
                self._is_running = True
        try:
            yield
        finally:
            with self._lock:
                del self._began[writer]

    def _run(self) -> None:
        while True:
            time.sleep(CHECK_SECONDS)
            with self._lock:
                if not self._began:
                    self._is_running = False
                    return
                longest = time.monotonic() - min(self._began.values())
            if longest >= CHECK_SECONDS:
                self._cut_off()

    def _cut_off(self) -> None:
        try:
            with self._engine.connect() as conn:
                if any(conn.exec_driver_sql(_CUT_OFF_STALLED).scalars()):
                    log.warning("cut off a process that had stalled in mid-transaction")
        except SQLAlchemyError as error:
            log.debug("could not look for stalled processes: %s", error)
