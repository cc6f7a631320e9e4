"""Lengths of time as people type and read them."""

import re

from feedhost.language import _
from feedhost.problems import FeedhostError
from feedhost.wording import spelt_length

MINUTE, HOUR, DAY = 60, 3600, 86400
_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": 1}
_PART = re.compile(
    r"\s*(\d{1,9}(?:\.\d+)?)\s*(w(?:eeks?)?|d(?:ays?)?|h(?:ours?|rs?)?"
    r"|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)\s*"
)


class Duration(float):
    """Seconds."""

    @classmethod
    def parse(cls, text: str) -> "Duration":
        lowered = text.lower()
        parts = _PART.findall(lowered)
        if not parts or _PART.sub("", lowered):
            raise FeedhostError("config.not_a_duration", text=text)
        return cls(sum(float(count) * _UNITS[unit[0]] for count, unit in parts))


def spell(seconds: float, exact: bool = False) -> str:
    """The length in its largest unit, rounded down, such as `1h`; or exactly, such as `90m`."""
    for unit in "dhm":
        if seconds >= _UNITS[unit] and not (exact and seconds % _UNITS[unit]):
            return f"{seconds // _UNITS[unit]:.0f}{unit}"
    return f"{max(seconds, 0):.0f}s"


def shown(seconds: float, exact: bool = False) -> str:
    """As `spell` has it, but in the reader's language, and so not to be typed back."""
    return spelt_length(spell(seconds, exact))


def ago(seconds: float) -> str:
    # Translators: {time} is always an abbreviated length, such as 3h.
    return _("{time} ago").format(time=shown(seconds))
