"""Dates, ages, lengths and sizes as pages show them, in the page's language."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from jinja2.filters import do_filesizeformat

from feedhost.config.duration import DAY, HOUR, MINUTE
from feedhost.language import _, current
from feedhost.wording import Unit, brief, dated, relative

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNITS: list[tuple[int, Unit]] = [(DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")]


def day(seconds: float) -> str:
    return _day(current(), seconds // DAY, None)


def age(seconds: float, now: float) -> str:
    """As short as a list needs it."""
    if now - seconds < MINUTE:
        return _("now")
    if now - seconds < 7 * DAY:
        return lasting(now - seconds)
    return _day(current(), seconds // DAY, now // DAY)


def lasting(seconds: float) -> str:
    """In its largest unit, rounded down."""
    for length, unit in _UNITS:
        if seconds >= length:
            return _brief(current(), int(seconds // length), unit)
    return _brief(current(), round(max(seconds, 0)), "second")


def ago(seconds: float, now: float) -> str:
    return relative(min(seconds - now, -1), f"{lasting(now - seconds)} ago")


def ahead(seconds: float, now: float) -> str:
    return relative(max(seconds - now, 1), f"in {lasting(seconds - now)}")


def running_time(seconds: int) -> str:
    hours, rest = divmod(seconds, HOUR)
    minutes = max(rest // MINUTE, 0 if hours else 1)
    text = brief(minutes, "minute", f"{minutes} min")
    return f"{brief(hours, 'hour', f'{hours} h')} {text}" if hours else text


def file_size(size: int) -> str:
    english = do_filesizeformat(size)
    if size < 10**6:
        return brief(round(size / 10**3, 1), "kilobyte", english)
    if size < 10**9:
        return brief(round(size / 10**6, 1), "megabyte", english)
    return brief(round(size / 10**9, 1), "gigabyte", english)


@lru_cache(maxsize=1024)
def _day(language: str, days: float, today: float | None) -> str:
    """Without the year, if that is today's."""
    time = _EPOCH + timedelta(days)
    if today is not None and time.year == (_EPOCH + timedelta(today)).year:
        return dated(time, f"{time.day} %b", "MMMd")
    return dated(time, f"{time.day} %b {time.year}", "yMMMd")


@lru_cache(maxsize=1024)
def _brief(language: str, count: int, unit: Unit) -> str:
    return brief(count, unit, f"{count}{unit[0]}")
