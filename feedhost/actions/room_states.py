"""What Admin says of a room at a glance."""

from collections.abc import Collection, Iterable
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from feedhost.actions.status import RoomStatus
from feedhost.config import Config
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import rooms, subscriptions
from feedhost.store.content import feeds

_TONES = ("bad", "note", "good")


class State(Struct, frozen=True):
    text: str
    tone: Literal["bad", "note", "good"]


def of(room: RoomStatus) -> list[State]:
    """The worst first. "Up to date" only if nothing keeps an item from the room."""
    found = [
        room.trouble and State("not joined", "bad"),
        room.refused and State(f"{room.refused} refused", "bad"),
        room.failing and State(f"{len(room.failing)} failing", "bad"),
        room.held and State(room.held.split()[0], "note"),
        room.waiting and State(f"{room.waiting} waiting", "note"),
        not room.feeds and State("no feeds", "note"),
    ]
    return [each for each in found if isinstance(each, State)] or [State("up to date", "good")]


def worst_first(statuses: Iterable[RoomStatus]) -> list[tuple[RoomStatus, list[State]]]:
    found = [(each, of(each)) for each in statuses]
    return sorted(found, key=lambda each: _TONES.index(each[1][0].tone))


def networks(conn: Connection, config: Config) -> set[str]:
    """Those of this config, and those that only another daemon or `run --join` has."""
    return {*config.chat, *(name.network for name in rooms.connection_states(conn))}


def exists(conn: Connection, room: Room, destinations: Collection[str]) -> bool:
    """Never a web user's list or a mix, which no admin may look into."""
    if not (room.is_spoken_to and room.name):
        return room == CONSOLE_ROOM
    return (
        room.network in destinations
        or bool(subscriptions.feed_ids(conn, room))
        or rooms.get(conn, room).joined is not None
        or room in rooms.connection_states(conn)
    )


def end_watches(conn: Connection, room: Room, ids: Collection[int], now: float) -> None:
    """Those of them that this room has."""
    rooms.remove_watches(
        conn, [each.id for each in rooms.watches_in(conn, [room]) if each.id in ids]
    )
    feeds.reconsider(conn, subscriptions.feed_ids(conn, room), now)
