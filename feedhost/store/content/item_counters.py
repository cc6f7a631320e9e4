"""Two numbers that only grow, and that change whenever items are stored or removed."""

from sqlalchemy import Connection, func, select

from feedhost.store.engine.rows import insert
from feedhost.store.schema.feeds import counters

_REMOVALS = "item removals"

LAST_ID, REMOVALS = (
    func.coalesce(select(counters.c.value).where(counters.c.name == name).scalar_subquery(), 0)
    for name in ("items", _REMOVALS)
)


def note_removal(conn: Connection) -> None:
    first = insert(conn, counters).values(name=_REMOVALS, value=1)
    conn.execute(first.on_conflict_do_update(["name"], set_={"value": counters.c.value + 1}))
