"""How a part tells of an event to parts that are built after it, and that need it themselves."""

from collections.abc import Callable
from typing import Generic, ParamSpec

P = ParamSpec("P")


class Observers(Generic[P]):
    def __init__(self) -> None:
        self._observers: list[Callable[P, object]] = []

    def add(self, observer: Callable[P, object]) -> None:
        self._observers.append(observer)

    def remove(self, observer: Callable[P, object]) -> None:
        self._observers.remove(observer)

    def notify(self, *arguments: P.args, **options: P.kwargs) -> None:
        for observer in self._observers:
            observer(*arguments, **options)
