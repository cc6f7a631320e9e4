"""Lines that one process leaves for whichever daemon can say them."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from feedhost.config.duration import DAY, MINUTE
from feedhost.room import Room
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.cluster import relayed

MOST_UNTOLD = 20
FOR_OWNERS_SECONDS = 7 * DAY
FOR_ROOMS_SECONDS = 5 * MINUTE

_FOR_OWNERS = relayed.c.place.is_(None)


def leave(conn: Connection, place: Room | None, texts: Sequence[str], now: float) -> None:
    """`place` is a room or an address, or None for the owners."""
    conn.execute(relayed.insert().values(place=place, queued_at=now), [{"text": t} for t in texts])
    latest = select(relayed.c.id).where(_FOR_OWNERS).order_by(relayed.c.id.desc())
    surplus = _FOR_OWNERS & relayed.c.id.not_in(latest.limit(MOST_UNTOLD))
    stale = ~_FOR_OWNERS & (relayed.c.queued_at < now - FOR_ROOMS_SECONDS)
    conn.execute(relayed.delete().where(surplus | stale))
    signal(conn, Topic.RELAY)


def places(conn: Connection) -> set[Room | None]:
    return set(conn.scalars(select(relayed.c.place).distinct()))


def take(
    conn: Connection, wanted: Collection[Room | None], now: float
) -> list[tuple[Room | None, str]]:
    """Remove the lines for these places, and return those that are still worth saying, in order."""
    which = relayed.c.place.in_([place for place in wanted if place])
    taken = conn.execute(
        relayed.delete()
        .where(which | _FOR_OWNERS if None in wanted else which)
        .returning(*relayed.c["id", "place", "text", "queued_at"])
    )
    return [
        (place, text)
        for _, place, text, queued_at in sorted(taken, key=lambda row: row.id)
        if now - queued_at < (FOR_ROOMS_SECONDS if place else FOR_OWNERS_SECONDS)
    ]
