"""Dates as feeds and pages write them. A time with no zone is UTC.

Plugins read dates with this too, so it imports only the standard library.
"""

import re
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache

from feedhost.formats.months import ENGLISH, month_number

MAX_DATE_LENGTH = 100

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS = range(1000, 9999)  # generators write year 1 for "no date"
_ZONES = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt",
    -4: "ast edt", -3: "adt brt", 1: "bst west cet met mez", 2: "cest mest mesz eet sast",
    3: "eest msk мск", 5.5: "ist", 8: "hkt sgt awst", 9: "jst kst", 9.5: "acst", 10: "aest",
    10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip
_ZONE_HOURS = {name: hours for hours, names in _ZONES.items() for name in names.split()}
_TIME = r"(?P<hour>\d\d?)[:h](?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,]\d+)?)?"
_CLOCK = rf"""(?:\s*[+-]\d\d:?\d\d$|\D*$
    |(?P<before>\D{{1,12}}?){_TIME}\s*(?:(?P<half>[ap])\.?\s?m\b\.?)?(?P<zone>.*))"""
_WORD = r"[^\s\d,./-]+"
_NAME = rf"(?P<month>{_WORD}(?:[\s.]{_WORD}){{0,2}}?)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º|\.)?"
_YEAR = r"(?P<year>\d{4})"
_SPELLINGS = (
    rf"(?P<weekday>\D*){_DAY}[\s/-]*{_NAME}[\s,/-]*(?P<year>\d{{4}}|\d\d){_CLOCK}",
    rf"\D*{_YEAR}[-/.年년]\s?(?P<month>\d\d?)[-/.月월]\s?(?P<day>\d\d?){_CLOCK}",
    rf"\D*?(?P<month>{_WORD})\.?\s+{_DAY},?\s+{_YEAR}{_CLOCK}",
    rf"\D*(?P<day>\d\d?)\.\s?(?P<month>\d\d?)\.\s?{_YEAR}{_CLOCK}",
    rf"\D*{_YEAR}\.?[\s-]{_NAME}[\s-]{_DAY}{_CLOCK}",
    # The mail form in Chinese, Japanese, Korean and Vietnamese, whose months are numbers.
    rf"(?:.*,)?\D*(?P<day>\d\d?)\s+(?:th\w+\s?)?(?P<month>\d\d?)[月월]?,?\s+{_YEAR}{_CLOCK}",
    # Drupal's default, which is American.
    rf"\w{{3}},\s(?P<month>\d\d)/(?P<day>\d\d)/{_YEAR}{_CLOCK}",
    # As `date` prints it.
    rf"\D*?(?P<month>{_WORD})\.?\s+{_DAY}\s+{_TIME}\s+(?P<zone>(?:\S+\s+)?){_YEAR}$",
    # ISO 8601 may stop at the month or the year.
    rf"{_YEAR}(?:-(?P<month>\d\d))?$",
)
_ISO_TIME = re.compile(r"[\dW-]{7,10}[T ]\d")
_AFTERNOON = re.compile("下午|午後|오후")
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?(?!\d)")
_RFC_822 = re.compile(r"\w\w\w, (\d\d?) (\w\w\w) (\d{4}) (\d\d:\d\d:\d\d) (?:([+-]\d{4})|GMT)")
_MONTH_DIGITS = {name[:3].title(): f"{number:02}" for number, name in enumerate(ENGLISH, 1)}


class Day(datetime):
    """A date that was given with no time. It is the same day in every time zone."""

    date_only = True


def read_date(text: str | None, language: str | None = None) -> datetime | None:
    """The time with its zone, or None. `language` is a tag such as pt-BR."""
    if not text or len(text := text.strip()) > MAX_DATE_LENGTH:
        return None
    iso = None
    if _ISO_TIME.match(text):
        iso = text
    elif usual := _RFC_822.fullmatch(text):
        day, month, year, clock, zone = usual.groups("Z")
        iso = f"{year}-{_MONTH_DIGITS.get(month)}-{day.zfill(2)}T{clock}{zone}"
    try:
        moment = datetime.fromisoformat(iso) if iso else None
    except ValueError:
        moment = None
    try:
        moment = moment or _unusual(text, language)
    except (ValueError, OverflowError):
        return None
    if moment is None or moment.year not in _YEARS:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def format_date(seconds: int) -> str:
    """As in 2026-12-01T09:00:00Z."""
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


@cache
def _patterns() -> list[re.Pattern[str]]:
    return [re.compile(spelling, re.X) for spelling in _SPELLINGS]


def _unusual(text: str, language: str | None) -> datetime | None:
    if text.isdecimal() and len(text) in (10, 13):  # Unix seconds or milliseconds
        return _EPOCH + timedelta(seconds=int(text[:10]))
    if text.isdecimal() and len(text) == 8:
        return Day.fromisoformat(text)
    for pattern in _patterns():
        if found := pattern.match(text.lower()):
            parts = found.groupdict("")
            name, weekday = parts["month"] or "1", parts.get("weekday", "")
            if month := int(name) if name.isdecimal() else month_number(name, language, weekday):
                return _moment(parts, month)
    return None


def _moment(parts: dict[str, str], month: int) -> datetime:
    year, day = int(parts["year"]), int(parts.get("day", 1))
    if len(parts["year"]) == 2:
        year += 2000 if year < 70 else 1900
    if not parts.get("hour"):
        return Day(year, month, day, tzinfo=UTC)
    hour = int(parts["hour"])
    if half := "p" if _AFTERNOON.search(parts.get("before", "")) else parts.get("half"):
        hour = hour % 12 + (12 if half == "p" else 0)
    clock = hour * 3600 + int(parts["minute"]) * 60 + int(parts["second"] or 0)
    midnight = datetime(year, month, day, tzinfo=UTC)
    return midnight + timedelta(seconds=clock - _offset(parts["zone"]))


@lru_cache(maxsize=64)
def _offset(zone: str) -> float:
    if found := _OFFSET.search(zone):
        return int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    return _ZONE_HOURS.get(zone.strip(" ()"), 0) * 3600
