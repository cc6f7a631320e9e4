"""Rising ids as text, such as `3-5,9`. A burst's ids are adjacent, so they take a few bytes."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence


def pack(ids: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for each in sorted(ids):
        if runs and each <= runs[-1][1] + 1:
            runs[-1][1] = each
        else:
            runs.append([each, each])
    return ",".join(f"{first}-{last}" if last > first else str(first) for first, last in runs)


def unpack(text: str | None) -> list[int]:
    ids: list[int] = []
    for first, last in _runs(text):
        ids += range(first, last + 1)
    return ids


def among(text: str | None, rising: Sequence[int]) -> list[int]:
    """Those of some ids that it holds."""
    ids: list[int] = []
    for first, last in _runs(text):
        ids += rising[bisect_left(rising, first) : bisect_right(rising, last)]
    return ids


def _runs(text: str | None) -> Iterator[tuple[int, int]]:
    for run in text.split(",") if text else ():
        first, _, last = run.partition("-")
        yield int(first), int(last or first)
