"""What a room as a whole can ask for: watches, pauses, quiet hours, and our presence."""

import re
from datetime import datetime
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import Connection

from feedhost.chat.kinds import fold_room, kind_of
from feedhost.config import Config
from feedhost.config.duration import DAY, Duration, spell
from feedhost.delivery.timing import UNTIL_RESUMED, held_until
from feedhost.problems import FeedhostError
from feedhost.query.syntax import parse_filter
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import folds, rooms, subscriptions
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.content import feeds

MAX_PAUSE = 365 * DAY
_TIME = r"(\d\d?)(?:[:.]?(\d\d))?(?:\s?([ap])m\b)?"
_HOURS = re.compile(rf"(?:from )?{_TIME}(?:\s*(?:[-–]|to|until)\s*|\s+){_TIME}(?:\s+(\S.*))?", re.I)
_OFFSET = re.compile(r"(?:utc|gmt)?_?([+-]\d\d?)(?::?00)?")


def checked_room(config: Config, text: str) -> Room:
    """A room as the operator typed it, in its stored spelling."""
    room = Room.parse(fold_room(config, text))
    if room != CONSOLE_ROOM and not re.fullmatch(r"[a-z0-9][a-z0-9._-]*/\S+", str(room)):
        example = next(iter(config.chat), "libera")
        raise FeedhostError("actions.bad_room", example=example)
    if room.network in config.chat:
        kind_of(config.chat[room.network]).check_room(room.name)
    return room


def join(conn: Connection, room: Room, key: str | None = None) -> None:
    rooms.change(conn, room, joined=True, **({"key": key} if key else {}))


def part(conn: Connection, room: Room) -> None:
    rooms.change(conn, room, joined=False)


def make_reachable(conn: Connection, config: Config, room: Room) -> str | None:
    """Join a room that the operator sends feeds to, or say why they cannot get there."""
    network = room.network
    states = rooms.connection_states(conn)  # these know the networks of `run --join` too
    if room == CONSOLE_ROOM or room in states:
        return None
    if network not in config.chat and Room.whole_network(network) not in states:
        return f"feedhost.toml has no [chat.{network}], so items will wait until it has that room"
    if str(room) not in config.rooms() or rooms.get(conn, room).joined is False:
        join(conn, room)
    return None


def watch(
    conn: Connection, room: Room, query: str, mention: str | None, most: int, now: float
) -> None:
    parse_filter(query)
    present = rooms.watches_in(conn, [room])
    if any((each.query, each.mention) == (query, mention) for each in present):
        raise FeedhostError("actions.watched_already")
    if len(present) >= most:
        raise FeedhostError("actions.too_many_watches", most=most)
    rooms.add_watch(conn, room, query, mention)
    feeds.reconsider(conn, subscriptions.feed_ids(conn, room), now)


def unwatch(conn: Connection, room: Room, which: str, now: float) -> list[str]:
    """`which` is a watch's query or number, or `all`. It may be empty if there is only one."""
    present = rooms.watches_in(conn, [room])
    chosen = [each for each in present if each.query.lower() == which.lower()] or [
        each
        for number, each in enumerate(present, 1)
        if which.lower() in (str(number), "all") or (not which and len(present) == 1)
    ]
    if not chosen:
        raise FeedhostError("actions.no_such_watch")
    rooms.remove_watches(conn, [each.id for each in chosen])
    feeds.reconsider(conn, subscriptions.feed_ids(conn, room), now)
    return [each.query for each in chosen]


def pause(conn: Connection, room: Room, length: str, now: float) -> RoomSettings:
    seconds = Duration.parse(length.lower().removeprefix("for ")) if length else None
    if seconds is not None and not 0 < seconds <= MAX_PAUSE:
        raise FeedhostError("actions.pause_length", most=spell(MAX_PAUSE))
    return rooms.change(conn, room, paused_until=now + seconds if seconds else UNTIL_RESUMED)


def resume(conn: Connection, room: Room) -> RoomSettings:
    return rooms.change(conn, room, paused_until=None)


def set_quiet_hours(conn: Connection, room: Room, text: str) -> RoomSettings:
    """`22:00-08:00`, with a time zone after it or not, or `off`."""
    if text.lower() == "off":
        return rooms.change(conn, room, quiet_from=None, quiet_until=None)
    match = _HOURS.fullmatch(text)
    start, end = (_minute(*match.group(at, at + 1, at + 2)) if match else None for at in (1, 4))
    if not match or start is None or end is None or bool(match[3]) != bool(match[6]):
        raise FeedhostError("actions.bad_quiet_hours")
    if start == end:
        raise FeedhostError("actions.empty_quiet_hours")
    if match[7]:
        set_timezone(conn, room, match[7])
    return rooms.change(conn, room, quiet_from=start, quiet_until=end)


def _minute(hour: str, minute: str | None, half: str | None) -> int | None:
    """Of the day. `half` is the a or p of am and pm."""
    if int(hour) > (12 if half else 24) or int(minute or 0) > 59:
        return None
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour) % 24
    return hours * 60 + int(minute or 0)


def set_timezone(conn: Connection, room: Room, text: str) -> RoomSettings:
    known = sorted(available_timezones() - {"localtime", "Factory"}, reverse=True)
    zones = {zone.rpartition("/")[2].lower(): zone for zone in known}
    zones |= {zone.lower(): zone for zone in known}
    wanted = text.lower().replace(" ", "_")
    if offset := _OFFSET.fullmatch(wanted):
        wanted = f"etc/gmt{-int(offset[1]):+}"  # these zones have their signs reversed
    if wanted not in zones:
        # An abbreviation that is spelt nearly the same is hours away.
        cities = [name for name in zones if name.replace("/", "").replace("_", "").isalpha()]
        nearest = get_close_matches(wanted, cities, 1, 0.75) if len(wanted) > 4 else None
        if nearest:
            raise FeedhostError("actions.misspelt_zone", zone=text[:40], nearest=zones[nearest[0]])
        raise FeedhostError("actions.no_such_zone", zone=text[:40])
    return rooms.change(conn, room, timezone=zones[wanted])


def zone_name(room: RoomSettings) -> str:
    hours = re.fullmatch(r"Etc/GMT([+-]\d+)", room.timezone)
    return f"UTC{-int(hours[1]):+}" if hours else room.timezone


def open_fold(
    conn: Connection, room: Room, subscription_id: int | None, since: float, count: int, now: float
) -> bool:
    """Queue more of the last "and 45 more", if there is one that was said after `since`."""
    line = folds.last_fold(conn, room, subscription_id)
    if line is None or (line.sent_at or 0) < since:
        return False
    folds.unfold(conn, line, count, now)
    return True


def describe_hold(room: RoomSettings, now: float) -> str | None:
    """Why announcements are held back, if they are."""
    until = held_until(room, now)
    if until is None:
        return None
    if until == UNTIL_RESUMED:
        return "paused until someone says resume"
    if until == room.paused_until:
        return f"paused for {spell(until - now + 1)}"
    return f"quiet until {datetime.fromtimestamp(until, ZoneInfo(room.timezone)):%H:%M %Z}"
