"""What a room as a whole can ask for: watches, pauses, quiet hours, and our presence."""

import math
import re
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from sqlalchemy import Connection

from feedhost.actions.naming import one_named
from feedhost.chat.kinds import fold_room, kind_of
from feedhost.config import Config, duration
from feedhost.config.duration import DAY, HOUR, MINUTE, Duration, spell
from feedhost.delivery.timing import DAILY_DIGEST_MINUTE, UNTIL_RESUMED, held_until
from feedhost.language import ENGLISH, _, available, negotiate
from feedhost.problems import FeedhostError
from feedhost.query.syntax import parse_filter
from feedhost.room import CONSOLE_ROOM, Room
from feedhost.store.announcing import folds, outbox, rooms, subscriptions
from feedhost.store.announcing.retiming import retiming
from feedhost.store.announcing.rooms import RoomSettings
from feedhost.store.announcing.subscriptions import Subscription
from feedhost.store.content import feeds
from feedhost.store.engine.signals import Topic, signal
from feedhost.wording import dated, language_name, weekday

MAX_PAUSE = 365 * DAY
_TIME = r"(\d\d?)(?:[:.]?(\d\d))?(?:\s?([ap])m\b)?"
_HOURS = re.compile(rf"(?:from )?{_TIME}(?:\s*(?:[-–]|to|until)\s*|\s+){_TIME}(?:\s+(\S.*))?", re.I)
_DIGEST = re.compile(
    rf"(?:daily|weekly(?:(?: on)? (?P<day>[a-z]{{3,}}))??)(?:(?: at)? {_TIME}(?: (\S.*))?)?", re.I
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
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
        warning = _(
            "feedhost.toml has no [chat.{network}], so items will wait until it has that room"
        )
        return warning.format(network=network)
    if str(room) not in config.rooms() or rooms.get(conn, room).joined is False:
        join(conn, room)
    return None


def watch(
    conn: Connection,
    room: Room,
    query: str,
    mention: str | None,
    most: int,
    now: float,
    urgent: bool = False,
) -> None:
    """A watch that differs from one of the room's only in being `urgent` takes its place."""
    parse_filter(query)
    present = rooms.watches_in(conn, [room])
    same = [each for each in present if (each.query, each.mention) == (query, mention)]
    if any(each.urgent == urgent for each in same):
        raise FeedhostError("actions.watched_already")
    if len(present) - len(same) >= most:
        raise FeedhostError("actions.too_many_watches", most=most)
    rooms.remove_watches(conn, [each.id for each in same])
    rooms.add_watch(conn, room, query, mention, urgent)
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


def pause_target(conn: Connection, room: Room, text: str) -> tuple[Subscription | None, str]:
    """Reads `[NAME] [FOR]`: the feed, or None for the whole room, and the length."""
    first, __, rest = text.strip().partition(" ")
    is_length = not first or first[0].isdecimal() or first[0] in "-." or first.lower() == "for"
    if is_length and not subscriptions.by_name(conn, room, first.lower()):
        return None, text
    try:
        return one_named(conn, room, first), rest.strip()
    except FeedhostError as error:
        if error.code != "actions.no_such_feed":
            raise
        raise FeedhostError(
            "digests.neither_length_nor_feed", name=error.problem.facts["name"]
        ) from None


def pause(conn: Connection, room: Room, length: str, now: float) -> RoomSettings:
    return rooms.change(conn, room, paused_until=_pause_end(length, now))


def resume(conn: Connection, room: Room) -> RoomSettings:
    return rooms.change(conn, room, paused_until=None)


def pause_feed(conn: Connection, feed: Subscription, length: str, now: float) -> Subscription:
    return _set_pause(conn, feed, _pause_end(length, now))


def resume_feed(conn: Connection, feed: Subscription, now: float) -> Subscription:
    if feed.is_paused(now) and feed.in_room_digest:  # or it would set off a digest out of turn
        outbox.gather_anew(conn, [feed.id], now)
    return _set_pause(conn, feed, None)


def _set_pause(conn: Connection, feed: Subscription, until: float | None) -> Subscription:
    subscriptions.change(conn, feed.id, paused_until=until)
    signal(conn, Topic.OUTBOX)
    return subscriptions.get(conn, feed.id)


def _pause_end(length: str, now: float) -> float:
    seconds = Duration.parse(length.lower().removeprefix("for ")) if length else None
    if seconds is not None and not 0 < seconds <= MAX_PAUSE:
        raise FeedhostError("actions.pause_length", most=spell(MAX_PAUSE))
    return now + seconds if seconds else UNTIL_RESUMED


def set_digest(conn: Connection, room: Room, text: str, now: float) -> RoomSettings:
    """`daily 18:00` or `weekly mon 09:00`, with a time zone after it or not, or `off`."""
    minute, weekday, zone = read_digest(text)
    before = set_timezone(conn, room, zone, now) if zone else rooms.get(conn, room)
    if (minute, weekday) == (before.digest_minute, before.digest_weekday):
        return before
    with retiming(conn, now, room):
        changed = rooms.change(conn, room, digest_minute=minute, digest_weekday=weekday)
    feeds.reconsider(conn, subscriptions.feed_ids(conn, room), now)
    return changed


def read_digest(text: str) -> tuple[int | None, int | None, str | None]:
    """The minute of the day, the weekday, and the time zone if one is named."""
    text = " ".join(text.split())
    if text.lower() == "off":
        return None, None, None
    if not (match := _DIGEST.fullmatch(text)):
        raise FeedhostError("digests.bad_schedule")
    minute = _minute(*match.group(2, 3, 4)) if match[2] else DAILY_DIGEST_MINUTE
    typed = (match["day"] or WEEKDAYS[0]).lower()
    days = [number for number, day in enumerate(WEEKDAYS) if f"{day}s".startswith(typed)]
    if minute is None or not days:
        raise FeedhostError("digests.bad_schedule")
    return minute, days[0] if text.lower().startswith("weekly") else None, match[5]


def digest_text(room: RoomSettings) -> str:
    """As `set_digest` takes it."""
    if room.digest_minute is None:
        return "off"
    day = room.digest_weekday
    period = "daily" if day is None else f"weekly {WEEKDAYS[day][:3]}"
    return f"{period} {room.digest_minute // 60:02}:{room.digest_minute % 60:02}"


def describe_digest(room: RoomSettings) -> str:
    """The schedule of a room that has one."""
    *_every, day, time = digest_text(room).split()
    if room.digest_weekday is None:
        return _("daily {time}").format(time=time)
    return _("weekly {day} {time}").format(day=weekday(room.digest_weekday, day), time=time)


def set_language(conn: Connection, room: Room, text: str) -> RoomSettings:
    return rooms.change(conn, room, language=read_language(text))


def read_language(text: str) -> str | None:
    """A code such as `de` or `de-AT`, or a language's own name. None for English."""
    if text.lower() in ("off", "default"):
        return None
    by_name = (code for code in available() if language_name(code).lower() == text.lower())
    is_code = re.fullmatch(r"[\w-]+", text)
    if not (code := (is_code and negotiate([text])) or next(by_name, None)):
        known = ", ".join(available())
        raise FeedhostError("rooms.no_such_language", language=text[:40], known=known)
    return None if code == ENGLISH else code


def set_quiet_hours(conn: Connection, room: Room, text: str, now: float) -> RoomSettings:
    start, end, zone = read_quiet_hours(text)
    if zone:
        set_timezone(conn, room, zone, now)
    return rooms.change(conn, room, quiet_from=start, quiet_until=end)


def read_quiet_hours(text: str) -> tuple[int | None, int | None, str | None]:
    """`22:00-08:00`, with a time zone after it or not, or `off`."""
    if text.lower() == "off":
        return None, None, None
    match = _HOURS.fullmatch(text)
    start, end = (_minute(*match.group(at, at + 1, at + 2)) if match else None for at in (1, 4))
    if not match or start is None or end is None or bool(match[3]) != bool(match[6]):
        raise FeedhostError("actions.bad_quiet_hours")
    if start == end:
        raise FeedhostError("actions.empty_quiet_hours")
    return start, end, match[7]


def _minute(hour: str, minute: str | None, half: str | None) -> int | None:
    """Of the day. `half` is the a or p of am and pm."""
    if int(hour) > (12 if half else 24) or int(minute or 0) > 59:
        return None
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour) % 24
    return hours * 60 + int(minute or 0)


def set_timezone(conn: Connection, room: Room, text: str, now: float) -> RoomSettings:
    with retiming(conn, now, room):
        return rooms.change(conn, room, timezone=read_timezone(text))


@cache
def _zones() -> dict[str, str]:
    known = sorted(available_timezones() - {"localtime", "Factory"}, reverse=True)
    zones = {zone.rpartition("/")[2].lower(): zone for zone in known}
    return zones | {zone.lower(): zone for zone in known}


def read_timezone(text: str) -> str:
    zones = _zones()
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
    return zones[wanted]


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


def describe_pause(until: float, now: float) -> str:
    """Rounded up, so that just after `pause 2h` it is still 2h."""
    if until == UNTIL_RESUMED:
        return _("paused until someone says resume")
    left = round(until - now, 3)
    large, small = (DAY, HOUR) if left > DAY else (HOUR, MINUTE) if left > MINUTE else (MINUTE, 1)
    whole, rest = divmod(math.ceil(left / small) * small, large)
    parts = [duration.shown(each) for each in (whole * large, rest) if each]
    return _("paused for {time}").format(time=" ".join(parts) or duration.shown(1))


def describe_feed_pause(feed: Subscription, now: float) -> str | None:
    if not (feed.paused_until and feed.is_paused(now)):
        return None
    if feed.paused_until == UNTIL_RESUMED:
        return _("paused until someone says resume {name}").format(name=feed.via or feed.name)
    return describe_pause(feed.paused_until, now)


def clock(room: RoomSettings, at: float, now: float) -> str:
    """A time as the room's clocks show it, with its day unless that is today."""
    then, today = (datetime.fromtimestamp(each, ZoneInfo(room.timezone)) for each in (at, now))
    time = f"{then:%H:%M %Z}"
    if then.date() == today.date():
        return time
    # Translators: {time} is such as "08:00 CET", and {day} such as "Mon 4 Jan".
    return _("{time} on {day}").format(time=time, day=dated(then, "%a %-d %b", "MMMEd"))


def describe_hold(room: RoomSettings, now: float) -> str | None:
    """Why announcements are held back, if they are."""
    until = held_until(room, now)
    if until is None:
        return None
    if until == room.paused_until:
        return describe_pause(until, now)
    return _("quiet until {clock}").format(clock=clock(room, until, until))
