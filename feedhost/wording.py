"""Numbers, dates, lists and spans of time in the reader's language. English needs no Babel."""

from collections.abc import Iterable
from datetime import date, datetime, time
from functools import cache
from typing import TYPE_CHECKING, Literal

from feedhost.language import ENGLISH, current, ngettext

if TYPE_CHECKING:
    from babel import Locale

Unit = Literal["second", "minute", "hour", "day", "week", "month", "year"]
Size = Literal["byte", "kilobyte", "megabyte", "gigabyte"]

_UNITS: dict[str, Unit] = {"s": "second", "m": "minute", "h": "hour", "d": "day"}
_WIDE = {" ": "", ", ": "、", "; ": "；", ". ": "。"}  # in Japanese and Chinese


def counted(singular: str, plural: str, count: int, /, **facts: object) -> str:
    """The sentence's form for `count`, with `{count}` and the other facts filled in."""
    return ngettext(singular, plural, count).format(count=number(count), **facts)


def and_more(count: int) -> str:
    # Translators: ends a list of items, feeds or names that is too long to give whole.
    return ngettext("and {count} more", "and {count} more", count).format(count=count)


def number(value: float, decimals: int = 0) -> str:
    if (locale := _foreign()) is None:
        return f"{value:,.{decimals}f}"
    from babel.numbers import format_decimal

    return format_decimal(value, "#,##0" + ("." + "0" * decimals) * bool(decimals), locale)


def listed(words: Iterable[str], style: Literal["commas", "and", "or"] = "commas") -> str:
    """`a, b, c`, `a, b and c` or `a, b or c`."""
    parts = list(words)
    if style == "commas":
        return joined(parts, ", ")
    if (locale := _foreign()) is None:
        return f" {style} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))
    from babel.lists import format_list

    return format_list(parts, "or" if style == "or" else "standard", locale)


def amount(count: int, unit: Unit) -> str:
    """`3 hours`, standing alone: after a preposition, many languages inflect it."""
    if (locale := _foreign()) is None:
        return f"{count:,} {unit}{'s' * (count != 1)}"
    from babel.units import format_unit

    return format_unit(count, f"duration-{unit}", locale=locale)


def relative(seconds: float, english: str) -> str:
    """`in 3 hours`, or for negative seconds `3 hours ago`. English is the caller's own."""
    if (locale := _foreign()) is None:
        return english
    from babel.dates import format_timedelta

    return format_timedelta(round(seconds), threshold=1, add_direction=True, locale=locale)


def dated(moment: date | datetime, english: str, skeleton: str) -> str:
    """By the `strftime` format in English, and else by a CLDR skeleton such as `yMMMd` or `E`."""
    if (locale := _foreign()) is None:
        return moment.strftime(english)
    from babel.dates import format_skeleton

    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return format_skeleton(skeleton, moment, moment.tzinfo, locale=locale)


def weekday(index: int, english: str) -> str:
    """Monday is 0. English is the caller's own."""
    locale = _foreign()
    return english if locale is None else str(locale.days["format"]["wide"][index])


def language_name(language: str) -> str:
    """As its speakers write it, for a list to choose from."""
    if language == ENGLISH:
        return "English"
    locale = _locale(language)
    return (locale and locale.display_name) or language


def _foreign() -> "Locale | None":
    language = current()
    return None if language == ENGLISH else _locale(language)


@cache
def _locale(language: str) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(language)
    except (UnknownLocaleError, ValueError):
        return None


def brief(count: float, unit: Unit | Size, english: str) -> str:
    """As short as the language writes it: `5 Min.`, `1,5 MB`. English is the caller's own."""
    if (locale := _foreign()) is None:
        return english
    from babel.units import format_unit

    kind = "digital" if unit.endswith("byte") else "duration"
    return format_unit(count, f"{kind}-{unit}", "short", locale=locale)


def spelt_length(text: str) -> str:
    """A length of time such as `3h`, in the language's own abbreviation."""
    unit = _UNITS.get(text[-1:])
    return brief(int(text[:-1]), unit, text) if unit and text[:-1].isdecimal() else text


def full_stop(sentence: str) -> str:
    return f"{_apart(sentence)}。" if _is_wide() else f"{sentence}."


def joined(parts: Iterable[str | None], between: Literal[" ", ", ", "; ", ". "] = " ") -> str:
    """Sentences or clauses in a row, less the empty ones."""
    found = list(filter(None, parts))
    if not _is_wide():
        is_spaced = between == "; " and current().partition("_")[0] == "fr"
        return (" ; " if is_spaced else between).join(found)
    return _WIDE[between].join([*map(_apart, found[:-1]), *found[-1:]])


def _apart(text: str) -> str:
    """Chat clients take all up to a space for a link."""
    return f"{text} " if "://" in text.rpartition(" ")[2] else text


def _is_wide() -> bool:
    return current().startswith(("ja", "zh"))
