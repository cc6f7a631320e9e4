"""A plugin's recent crashes, and how long it must wait before it starts again."""

import math
from collections.abc import Callable

from feedhost.problems import Problem
from feedhost.sdk import limits


class Crashes:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self.total = 0
        self.in_a_row = 0
        self._last_at = self._resume_at = -math.inf
        self._cause: Problem | None = None

    @property
    def recent_cause(self) -> Problem | None:
        return self._cause if self._now() - self._last_at < limits.HEALTHY_AFTER else None

    @property
    def seconds_to_wait(self) -> float:
        return max(self._resume_at - self._now(), 0)

    def add(self, cause: Problem) -> None:
        self.in_a_row = self.in_a_row + 1 if self.recent_cause else 1
        self.total += 1
        wait = min(2 ** min(self.in_a_row - 1, 30) - 1, limits.LONGEST_BACK_OFF)
        self._last_at, self._cause = self._now(), cause
        self._resume_at = self._last_at + wait

    def forget(self) -> None:
        """All but their number."""
        self.in_a_row = 0
        self._last_at = self._resume_at = -math.inf
