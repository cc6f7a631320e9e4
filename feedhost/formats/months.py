"""Month names. Babel knows those of other languages, and is imported when one is met."""

import re
import unicodedata
from functools import lru_cache

ENGLISH = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
# Each language takes over a megabyte to load, so only those in the name's script are tried.
_LANGUAGES = {
    "LATIN": "de fr es pt it nl pl cs sk sl hr ro hu fi sv da nb is et lv lt tr ca gl eu id ms vi",
    "CYRILLIC": "ru uk be bg sr mk kk",
    "GREEK": "el",
    "ARABIC": "ar ar_SY ar_MA fa ur",
    "HEBREW": "he",
    "DEVANAGARI": "hi mr",
    "BENGALI": "bn",
    "TAMIL": "ta",
    "GEORGIAN": "ka",
    "ARMENIAN": "hy",
    "THAI": "th",
    "CJK": "zh",
}
_IGNORED = re.compile(r"[\u0300-\u036f.,،॰׳]")
_SHORTEST_PREFIX = 3
_OLD_ABBREVIATIONS = {"mrz": 3}  # which Windows still writes


@lru_cache(maxsize=1024)
def month_number(name: str, language: str | None = None, weekday: str = "") -> int | None:
    """From a name or its start. None if it is unknown, or if it could be either of two months.

    Listopad is November in Poland and October in Croatia. The feed's language decides that,
    or else the language of the weekday beside it.
    """
    if not (name := _folded(name)):
        return None
    english = {each: number for number, each in enumerate(ENGLISH, 1)} | _OLD_ABBREVIATIONS
    months = _starting(name, english) or (language and _starting(name, _names(language, "months")))
    if not months:
        languages = _LANGUAGES.get(unicodedata.name(name[0], "").partition(" ")[0], "").split()
        found = {each: _starting(name, _names(each, "months")) for each in languages}
        day = _folded(weekday)
        likely = [each for each in found if found[each] and _starting(day, _names(each, "days"))]
        months = {month for each in likely or found for month in found[each]}
    return months.pop() if len(months) == 1 else None


def _starting(name: str, names: dict[str, int]) -> set[int]:
    if name in names:
        return {names[name]}
    if len(name) < _SHORTEST_PREFIX:
        return set()
    return {number for each, number in names.items() if each.startswith(name)}


@lru_cache(maxsize=256)
def _names(language: str, kind: str) -> dict[str, int]:
    from babel import Locale, UnknownLocaleError

    try:
        forms = getattr(Locale.parse(language.replace("-", "_")), kind)
    except (ValueError, UnknownLocaleError):
        return {}
    return {
        _folded(name): number
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in forms[context][width].items()
    }


def _folded(name: str) -> str:
    """Less its case, accents, punctuation and the "de" of Spanish and its neighbours."""
    words = unicodedata.normalize("NFKD", name.casefold()).replace("’", " ").replace("'", " ")
    kept = "".join(word for word in words.split() if word not in ("de", "del", "d", "of"))
    return _IGNORED.sub("", kept).replace("ı", "i")
