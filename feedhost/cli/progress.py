"""A progress bar, where there is a terminal to draw it on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext


@contextmanager
def countdown(label: str) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with how many remain; the first call gives the total."""
    if not sys.stderr.isatty():
        yield lambda remaining: None
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)

        def update(remaining: int) -> None:
            total = max(bar.tasks[0].total or 0, remaining)
            bar.update(task, total=total, completed=total - remaining)

        yield update


@contextmanager
def stages() -> Iterator[Callable[[str, int, int], None]]:
    """Yields a function to call with a stage's label, how much of it is done, and its total.

    With no terminal, each label is a line.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress, TaskID

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    drawn = sys.stderr.isatty()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, disable=not drawn)
    tasks: dict[str, TaskID] = {}

    def update(label: str, done: int, total: int) -> None:
        if label not in tasks:
            for task in tasks.values():
                bars.update(task, visible=False)
            tasks[label] = bars.add_task(label)
            if not drawn:
                print(f"{label}...", file=sys.stderr)
        bars.update(tasks[label], completed=done, total=total or None)

    with bars if drawn else nullcontext():
        yield update
