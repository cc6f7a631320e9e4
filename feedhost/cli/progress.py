"""A progress bar, where there is a terminal to draw it on."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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
