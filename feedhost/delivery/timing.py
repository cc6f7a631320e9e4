"""When a room may be spoken to, and when digests and retries are due. Pure."""

import math
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from feedhost.store.announcing.rooms import RoomSettings

UNTIL_RESUMED = 1e15
DAILY_DIGEST_MINUTE = 9 * 60
MOST_SECONDS_BETWEEN_RETRIES = 512


def held_until(room: RoomSettings, now: float) -> float | None:
    """The end of the pause or the quiet hours that the room is in, if any."""
    if room.paused_until and room.paused_until > now:
        return room.paused_until
    if room.quiet_from is None or room.quiet_until is None:
        return None
    end = _next_time_of_day(room.quiet_until, now, room.timezone)
    return end if end < _next_time_of_day(room.quiet_from, now, room.timezone) else None


def digest_due(period: str | None, since: float, timezone: str) -> float:
    """When the digest is due that an item queued at `since` belongs to."""
    if period == "daily":
        return _next_time_of_day(DAILY_DIGEST_MINUTE, since, timezone)
    if period == "hourly":
        hour = datetime.fromtimestamp(since, ZoneInfo(timezone))
        return hour.replace(minute=0, second=0, microsecond=0).timestamp() + 3600
    return 0


def retry_at(refusals: int, now: float) -> float:
    """On a shared beat, so that lines refused together come due together, and are folded."""
    beat = min(2 << min(refusals, 16), MOST_SECONDS_BETWEEN_RETRIES)
    return float(math.ceil((now + 1) / beat) * beat)


def _next_time_of_day(minutes: int, after: float, timezone: str) -> float:
    today = datetime.fromtimestamp(after, ZoneInfo(timezone)).replace(
        hour=minutes // 60, minute=minutes % 60, second=0, microsecond=0
    )
    return (today if today.timestamp() > after else today + timedelta(days=1)).timestamp()
