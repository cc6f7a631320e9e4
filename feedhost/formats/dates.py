"""Dates as feeds write them, to Unix seconds and back. A time with no zone is UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

MAX_DATE_LENGTH = 100

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS = range(1000, 9999)  # generators write year 1 for "no date"
_MONTH_NAMES = (
    "jan janv ene gen januar janvier enero",
    "feb fév fev févr février",
    "mar mär mrz mrt maa",
    "apr avr abr",
    "may mai mag mei maj",
    "jun juin giu",
    "jul juil lug",
    "aug aoû aou ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec déc dez dic des",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_ZONES = {
    -10: "hst", -9: "akst", -8: "pst akdt", -7: "mst pdt", -6: "cst mdt", -5: "est cdt",
    -4: "ast edt", -3: "adt brt", 1: "bst west cet met mez", 2: "cest mest mesz eet sast",
    3: "eest msk", 5.5: "ist", 8: "hkt sgt awst", 9: "jst kst", 9.5: "acst", 10: "aest",
    10.5: "acdt", 11: "aedt", 12: "nzst", 13: "nzdt",
}  # fmt: skip
_ZONE_HOURS = {name: hours for hours, names in _ZONES.items() for name in names.split()}
_CLOCK = r"""(?:\D{1,6}?(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?)(?:[.,]\d+)?)?
    \s*(?:(?P<half>[ap])\.?m\b\.?)?(?P<zone>.*)|\D*$|\s+[+-]\d{4}$)"""
_NAME = r"(?P<month>[^\W\d]{3,})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    rf"\D*{_DAY}[\s-]*(?:de\s)?{_NAME}[\s,-]*(?:de\s)?(?P<year>\d{{4}}|\d\d){_CLOCK}",
    rf"\D*(?P<year>\d{{4}})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?){_CLOCK}",
    rf"\D*?{_NAME}\s+{_DAY},?\s+(?P<year>\d{{4}}){_CLOCK}",
    rf"\D*(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{{4}}){_CLOCK}",
    # Drupal's default, which is American.
    rf"\w{{3}},\s(?P<month>\d\d)/(?P<day>\d\d)/(?P<year>\d{{4}}){_CLOCK}",
)
_PATTERNS = [re.compile(spelling, re.X) for spelling in _SPELLINGS]
_AMBIGUOUS = re.compile(r"\d\d?[/-]\d\d?[/-]\d")  # is the day first, or the month?
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?(?!\d)")
_RFC_822 = re.compile(r"\w\w\w, (\d\d?) (\w\w\w) (\d{4}) (\d\d:\d\d:\d\d) (?:([+-]\d{4})|GMT)")
_MONTH_DIGITS = {name.title(): f"{number:02}" for name, number in _MONTHS.items()}


def parse_date(text: str | None) -> int | None:
    if not text or len(text := text.strip()) > MAX_DATE_LENGTH:
        return None
    iso = text
    if usual := _RFC_822.fullmatch(text):
        day, month, year, clock, zone = usual.groups("Z")
        iso = f"{year}-{_MONTH_DIGITS.get(month)}-{day:0>2}T{clock}{zone}"
    try:
        moment: datetime | None = datetime.fromisoformat(iso)
    except ValueError:
        moment = _unusual(text)
    if moment is None or moment.year not in _YEARS:
        return None
    return int((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()) or None


def format_date(seconds: int) -> str:
    """As in 2026-12-01T09:00:00Z."""
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def _unusual(text: str) -> datetime | None:
    try:
        if text.isdecimal() and len(text) in (10, 13):  # Unix seconds or milliseconds
            return _EPOCH + timedelta(seconds=int(text[:10]))
        for pattern in _PATTERNS:
            if (found := pattern.match(text.lower())) and (month := _month(found["month"])):
                return _moment(found, month)
        if _AMBIGUOUS.match(text):
            return None
        from feedparser.datetimes import _parse_date

        parts = _parse_date(text)
        return datetime(*parts[:6]).replace(tzinfo=UTC) if parts else None  # noqa: DTZ001
    except (ValueError, OverflowError):
        return None


def _month(name: str) -> int | None:
    return int(name) if name.isdecimal() else _MONTHS.get(name[:4]) or _MONTHS.get(name[:3])


def _moment(found: re.Match[str], month: int) -> datetime:
    year, hour = int(found["year"]), int(found["hour"] or 0)
    if len(found["year"]) == 2:
        year += 2000 if year < 70 else 1900
    if found["half"]:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    clock = hour * 3600 + int(found["minute"] or 0) * 60 + int(found["second"] or 0)
    midnight = datetime(year, month, int(found["day"]), tzinfo=UTC)
    return midnight + timedelta(seconds=clock - _offset(found["zone"] or ""))


@lru_cache(maxsize=64)
def _offset(zone: str) -> float:
    if found := _OFFSET.search(zone):
        return int(found[1] + "1") * (int(found[2]) * 3600 + int(found[3] or 0) * 60)
    return _ZONE_HOURS.get(zone.strip(" ()"), 0) * 3600
