"""How long daemons have run on this database, and what their clocks read meanwhile.

Rows are stamped by the wall clock, which may be wrong when they are written or when they are
pruned. Running time is measured by steady clocks, so it cannot leap. A clock's offset is its
reading less the running time: it changes when the clock is set, and after a time of not running.
Each offset is kept with the running time at which it was last seen, and ages are judged by the
lowest recent one. A leap ahead is thus believed only once it has lasted.
"""

import math

from msgspec import Struct
from sqlalchemy import Connection, select

from feedhost.config.duration import DAY
from feedhost.store.engine.rows import upsert
from feedhost.store.schema.feeds import counters

LONGEST_DOUBT = 30 * DAY  # of running time
_OFFSET = "clock offset "


class History(Struct, frozen=True):
    running: int
    offsets: dict[int, int]  # and when each was last seen

    def cutoff(self, age: float) -> float:
        """The stamp below which a row is surely that old."""
        since = self.running - min(age, LONGEST_DOUBT)
        if since < 0:  # nothing is known of the clock before the record began
            return 0
        lowest = min(offset for offset, seen in self.offsets.items() if seen >= since)
        return self.running + lowest - age


class Recorder:
    """One daemon's part in the record. Several that run at once do not add their times up."""

    def __init__(self) -> None:
        self._zero = math.inf  # our steady clock's reading at running time 0
        self._offset: int | None = None

    def record(self, conn: Connection, now: float, steady: float) -> History:
        offsets = {int(name): seen for name, seen in counters_under(conn, _OFFSET).items()}
        self._zero = min(self._zero, steady - max(offsets.values(), default=0))
        exact = round(steady - self._zero, 3)
        running, offset = int(exact), round(now - exact)
        # The last offset may have held until a moment ago.
        for each in {offset, offset if self._offset is None else self._offset}:
            offsets[each] = running
            upsert(conn, counters, name=f"{_OFFSET}{each}", value=running)
        self._offset = offset
        old = counters.c.name.startswith(_OFFSET), counters.c.value < running - LONGEST_DOUBT
        conn.execute(counters.delete().where(*old))
        return History(running, offsets)


def counters_under(conn: Connection, prefix: str) -> dict[str, int]:
    """Those whose names start with `prefix`, by the rest of their names."""
    rows = conn.execute(select(counters).where(counters.c.name.startswith(prefix)))
    return {name.removeprefix(prefix): value for name, value in rows}
