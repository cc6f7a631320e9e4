"""feedhost's own reader of dates. It is imported at its first use, not at a plugin's start."""

from datetime import UTC, datetime


def read_date(text: str | None, language: str | None = None) -> datetime | None:
    """A date in any spelling that a feed may use, with its zone, or None.

    One with no time is midnight UTC, and as an item's date is the same day in every time zone.
    `language`, such as "hr", settles a month name that means two months.
    """
    from feedhost.formats import dates

    return dates.read_date(text, language)


def from_unix_time(seconds: int, date_only: bool) -> datetime:
    if not date_only:
        return datetime.fromtimestamp(seconds, UTC)
    from feedhost.formats import dates

    return dates.Day.fromtimestamp(seconds, UTC)
