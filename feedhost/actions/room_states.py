"""What Admin says of a room at a glance."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from feedhost.actions.status import RoomStatus
from feedhost.language import _, pgettext
from feedhost.wording import counted

_TONES = ("bad", "note", "good")


class State(Struct, frozen=True):
    text: str
    tone: Literal["bad", "note", "good"]


def of(room: RoomStatus) -> list[State]:
    """The worst first. "Up to date" only if nothing keeps an item from the room."""
    found = [
        room.trouble and State(_("not joined"), "bad"),
        room.refused and State(counted("{count} refused", "{count} refused", room.refused), "bad"),
        room.failing
        and State(counted("{count} failing", "{count} failing", len(room.failing)), "bad"),
        room.held
        and State(
            pgettext("a room's state", "quiet")
            if room.in_quiet_hours
            else pgettext("a room's state", "paused"),
            "note",
        ),
        room.paused
        and State(counted("{count} feed paused", "{count} feeds paused", room.paused), "note"),
        room.waiting and State(counted("{count} waiting", "{count} waiting", room.waiting), "note"),
        not room.feeds and State(_("no feeds"), "note"),
    ]
    return [each for each in found if isinstance(each, State)] or [State(_("up to date"), "good")]


def worst_first(statuses: Iterable[RoomStatus]) -> list[tuple[RoomStatus, list[State]]]:
    found = [(each, of(each)) for each in statuses]
    return sorted(found, key=lambda each: _TONES.index(each[1][0].tone))
