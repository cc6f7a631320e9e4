"""What a room as a whole can ask for: watches, pauses, quiet hours, and our presence."""

import re
from datetime import datetime
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import Connection

from feedhost.config import Config, fold_room
from feedhost.config.duration import DAY, Duration, spell
from feedhost.delivery.timing import UNTIL_RESUMED, held_until
from feedhost.model import FeedhostError
from feedhost.query.syntax import parse_filter
from feedhost.store import outbox, rooms
from feedhost.store.rooms import CONSOLE, Room

MAX_PAUSE = 365 * DAY
_TIME = r"(\d\d?)(?::(\d\d))?"
_HOURS = re.compile(rf"{_TIME}\s*(?:[-–]|to|\s)\s*{_TIME}(?:\s+(\S+))?")


def checked_room(config: Config, text: str) -> str:
    """A room as the operator typed it, in its stored spelling."""
    room = fold_room(text)
    network, _, name = room.partition("/")
    if room != CONSOLE and not re.fullmatch(r"[a-z0-9][a-z0-9._-]*/\S+", room):
        example = next(iter(config.chat), "libera")
        raise FeedhostError(f"a room is written NETWORK/NAME, such as '{example}/#news'")
    if network in config.chat:
        config.chat[network].check_room(name)
    return room


def join(conn: Connection, room: str, key: str | None = None) -> None:
    rooms.change(conn, room, joined=True, **({"key": key} if key else {}))


def part(conn: Connection, room: str) -> None:
    rooms.change(conn, room, joined=False)


def make_reachable(conn: Connection, config: Config, room: str) -> str | None:
    """Join a room that the operator sends feeds to, or say why they cannot get there."""
    network = room.partition("/")[0]
    if room == CONSOLE or room in rooms.connection_states(conn):
        return None
    if network not in config.chat:
        return f"feedhost.toml has no [chat.{network}], so items will wait until it does"
    if room not in config.rooms():
        join(conn, room)
    return None


def watch(conn: Connection, room: str, query: str, mention: str | None, most: int) -> None:
    parse_filter(query)
    present = rooms.watches_in(conn, [room])
    if any((each.query, each.mention) == (query, mention) for each in present):
        raise FeedhostError("that is being watched already")
    if len(present) >= most:
        raise FeedhostError(
            f"the limit of {most} watches is reached; "
            "unwatch one, or have the operator raise announce.max_watches"
        )
    rooms.add_watch(conn, room, query, mention)


def unwatch(conn: Connection, room: str, which: str) -> list[str]:
    """`which` is a watch's query or number, or `all`. It may be empty if there is only one."""
    present = rooms.watches_in(conn, [room])
    chosen = [each for each in present if each.query.lower() == which.lower()] or [
        each
        for number, each in enumerate(present, 1)
        if which in (str(number), "all") or (not which and len(present) == 1)
    ]
    if not chosen:
        raise FeedhostError("name one of the watches that `watch` lists, by number or by query")
    rooms.remove_watches(conn, [each.id for each in chosen])
    return [each.query for each in chosen]


def pause(conn: Connection, room: str, length: str, now: float) -> Room:
    seconds = Duration.parse(length.removeprefix("for ")) if length else None
    if seconds is not None and not 0 < seconds <= MAX_PAUSE:
        raise FeedhostError(f"a pause lasts from 1s to {spell(MAX_PAUSE)}")
    return rooms.change(conn, room, paused_until=now + seconds if seconds else UNTIL_RESUMED)


def resume(conn: Connection, room: str) -> Room:
    return rooms.change(conn, room, paused_until=None)


def set_quiet_hours(conn: Connection, room: str, text: str) -> Room:
    """`22:00-08:00`, with a time zone after it or not, or `off`."""
    if text.lower() == "off":
        return rooms.change(conn, room, quiet_from=None, quiet_until=None)
    match = _HOURS.fullmatch(text)
    numbers = [int(part or 0) for part in match.groups()[:4]] if match else []
    if not match or max(numbers[::2]) > 24 or max(numbers[1::2]) > 59:
        raise FeedhostError("quiet hours are two times on the 24-hour clock, or off")
    start, end = ((numbers[at] * 60 + numbers[at + 1]) % 1440 for at in (0, 2))
    if start == end:
        raise FeedhostError("quiet hours must end at another time than they start")
    if match[5]:
        set_timezone(conn, room, match[5])
    return rooms.change(conn, room, quiet_from=start, quiet_until=end)


def set_timezone(conn: Connection, room: str, text: str) -> Room:
    zones = {zone.rpartition("/")[2].lower(): zone for zone in sorted(available_timezones())[::-1]}
    zones |= {zone.lower(): zone for zone in available_timezones()}
    wanted = text.lower().replace(" ", "_")
    if wanted not in zones:
        nearest = get_close_matches(wanted, zones, n=1)
        cure = f"; did you mean {zones[nearest[0]]}?" if nearest else ""
        raise FeedhostError(f"there is no time zone called {text[:40]}{cure}")
    return rooms.change(conn, room, timezone=zones[wanted])


def open_fold(
    conn: Connection, room: str, subscription_id: int | None, since: float, count: int, now: float
) -> bool:
    """Queue more of the last "and 45 more", if there is one that was said after `since`."""
    found = outbox.last_fold(conn, room, subscription_id)
    if found is None or found[1] < since:
        return False
    outbox.unfold(conn, found[0], count, now)
    return True


def describe_hold(room: Room, now: float) -> str | None:
    """Why announcements are held back, if they are."""
    until = held_until(room, now)
    if until is None:
        return None
    if until == UNTIL_RESUMED:
        return "paused until someone says resume"
    if until == room.paused_until:
        return f"paused for {spell(until - now + 1)}"
    return f"quiet until {datetime.fromtimestamp(until, ZoneInfo(room.timezone)):%H:%M %Z}"
