"""Two numbers that only grow, and that change whenever items are stored or removed."""

from sqlalchemy import Connection, func, select

from feedhost.store.engine.rows import insert
from feedhost.store.schema.feeds import counters

_OTHER = "item changes"

LAST_ID, OTHER_CHANGES = (
    func.coalesce(select(counters.c.value).where(counters.c.name == name).scalar_subquery(), 0)
    for name in ("items", _OTHER)
)


def note_other_change(conn: Connection) -> None:
    """Items were removed, or stored under ids that an earlier transaction reserved."""
    first = insert(conn, counters).values(name=_OTHER, value=1)
    conn.execute(first.on_conflict_do_update(["name"], set_={"value": counters.c.value + 1}))
