"""When a room may be spoken to, and when digests and retries are due. Pure."""

import math
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from feedhost.store.announcing.outbox import Hold
from feedhost.store.announcing.rooms import RoomSettings

UNTIL_RESUMED = 1e15
DAILY_DIGEST_MINUTE = 9 * 60
MOST_SECONDS_BETWEEN_RETRIES = 512


def hold(room: RoomSettings, now: float) -> Hold:
    if (until := held_until(room, now)) is None:
        return Hold.NONE
    return Hold.PAUSE if until == room.paused_until else Hold.QUIET


def held_until(room: RoomSettings, now: float, urgent: bool = False) -> float | None:
    """The end of the pause or the quiet hours that the room is in, if any."""
    if room.paused_until and room.paused_until > now:
        return room.paused_until
    if urgent or room.quiet_from is None or room.quiet_until is None:
        return None
    end = _next_time_of_day(room.quiet_until, now, room.timezone)
    return end if end < _next_time_of_day(room.quiet_from, now, room.timezone) else None


def digest_due(
    room: RoomSettings, period: str | None, paused_until: float | None, since: float
) -> float:
    """When the digest is due that an item queued at `since` belongs to. `period` is its feed's."""
    if period == "daily":
        return _next_time_of_day(DAILY_DIGEST_MINUTE, since, room.timezone)
    if period == "hourly":
        hour = datetime.fromtimestamp(since, ZoneInfo(room.timezone))
        return hour.replace(minute=0, second=0, microsecond=0).timestamp() + 3600
    if period or room.digest_minute is None:
        return 0
    if paused_until == UNTIL_RESUMED:
        return UNTIL_RESUMED
    since = max(since, paused_until or 0)  # the end of a feed's pause is no time for the room's
    return _next_time_of_day(room.digest_minute, since, room.timezone, room.digest_weekday)


def retry_at(refusals: int, now: float) -> float:
    """On a shared beat, so that lines refused together come due together, and are folded."""
    beat = min(2 << min(refusals, 16), MOST_SECONDS_BETWEEN_RETRIES)
    return float(math.ceil((now + 1) / beat) * beat)


def _next_time_of_day(
    minutes: int, after: float, timezone: str, weekday: int | None = None
) -> float:
    """A time that the clocks repeat counts once, and one that they skip comes an hour late."""
    day = datetime.fromtimestamp(after, ZoneInfo(timezone)).replace(
        hour=minutes // 60, minute=minutes % 60, second=0, microsecond=0, fold=0
    )
    while day.timestamp() <= after or weekday not in (None, day.weekday()):
        day += timedelta(days=1)
    return day.timestamp()
