"""What Admin says of a room at a glance."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from feedhost.actions.status import RoomStatus
from feedhost.wording import plural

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
        room.paused and State(f"{plural(room.paused, 'feed')} paused", "note"),
        room.waiting and State(f"{room.waiting} waiting", "note"),
        not room.feeds and State("no feeds", "note"),
    ]
    return [each for each in found if isinstance(each, State)] or [State("up to date", "good")]


def worst_first(statuses: Iterable[RoomStatus]) -> list[tuple[RoomStatus, list[State]]]:
    found = [(each, of(each)) for each in statuses]
    return sorted(found, key=lambda each: _TONES.index(each[1][0].tone))
