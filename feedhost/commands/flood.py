"""How many commands one person may give. Pure."""

from enum import Enum, auto

BURST = 8
SECONDS_EACH = 4
_MOST_REMEMBERED = 4096


class Verdict(Enum):
    OBEY = auto()
    WARN = auto()
    IGNORE = auto()


class FloodLimit:
    def __init__(self) -> None:
        # For each origin, when its allowance will be whole again, and whether it was warned.
        self._debts: dict[str, tuple[float, bool]] = {}

    def judge(self, origin: str, now: float) -> Verdict:
        """`now` is by a steady clock, so that setting the date locks nobody out."""
        whole_at, warned = self._debts.pop(origin, (now, False))
        if whole_at <= now:
            whole_at, warned = now, False
        over = whole_at - now > (BURST - 1) * SECONDS_EACH
        self._debts[origin] = (whole_at, True) if over else (whole_at + SECONDS_EACH, warned)
        if len(self._debts) > _MOST_REMEMBERED:
            del self._debts[next(iter(self._debts))]
        if not over:
            return Verdict.OBEY
        return Verdict.IGNORE if warned else Verdict.WARN
