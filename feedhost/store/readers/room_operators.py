"""Which chat identities may open which rooms' pages."""

from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import asdict
from sqlalchemy import Connection, select

from feedhost.room import Room
from feedhost.store.engine.rows import columns, upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.readers import room_operators
from feedhost.store.schema.sign_on import identities


class RoomOperator(Struct, frozen=True):
    """See store/schema/readers.py."""

    identity: str
    room: Room
    address: str | None
    origin: str | None
    expires: float


def rooms_of_user(conn: Connection, user_id: int, now: float) -> list[Room]:
    """Those of all the user's identities."""
    theirs = select(identities.c.identity).where(identities.c.user_id == user_id)
    live = room_operators.c.identity.in_(theirs), room_operators.c.expires > now
    return sorted(conn.scalars(select(room_operators.c.room).where(*live)))


def current(conn: Connection, now: float) -> list[RoomOperator]:
    live = select(*columns(room_operators, RoomOperator)).where(room_operators.c.expires > now)
    return [RoomOperator(*row) for row in conn.execute(live)]


def add(conn: Connection, new: Collection[RoomOperator], now: float) -> None:
    conn.execute(room_operators.delete().where(room_operators.c.expires <= now))
    for each in new:
        upsert(conn, room_operators, **asdict(each))
        signal(conn, Topic.ROOMS)


def remove(conn: Connection, identity: str, room: Room | None = None) -> None:
    """None stands for every room."""
    theirs = room_operators.delete().where(room_operators.c.identity == identity)
    conn.execute(theirs if room is None else theirs.where(room_operators.c.room == room))
