"""Rising ids as text, such as `3-5,9`. A burst's ids are adjacent, so they take a few bytes."""

from collections.abc import Iterable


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
    for run in text.split(",") if text else ():
        first, _, last = run.partition("-")
        ids += range(int(first), int(last or first) + 1)
    return ids
