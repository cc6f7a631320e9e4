"""The languages that rooms and private chats have chosen."""

from sqlalchemy import Connection, select

from feedhost.room import Room
from feedhost.store.engine.rows import upsert
from feedhost.store.engine.signals import Topic, signal
from feedhost.store.schema.rooms import private_chats, rooms

MOST_PRIVATE_CHATS = 10_000  # anybody can start one

_CHOSEN = (
    select(rooms.c.room, rooms.c.language)
    .where(rooms.c.language.is_not(None))
    .union_all(select(private_chats.c.place, private_chats.c.language))
)


def chosen(conn: Connection) -> dict[Room, str]:
    return dict(conn.execute(_CHOSEN).all())


def set_in_private(conn: Connection, place: Room, language: str | None, now: float) -> None:
    if language is None:
        conn.execute(private_chats.delete().filter_by(place=place))
    else:
        upsert(conn, private_chats, place=place, language=language, chosen_at=now)
        newest = select(private_chats.c.place).order_by(private_chats.c.chosen_at.desc())
        kept = newest.limit(MOST_PRIVATE_CHATS)
        conn.execute(private_chats.delete().where(private_chats.c.place.not_in(kept)))
    signal(conn, Topic.ROOMS)
