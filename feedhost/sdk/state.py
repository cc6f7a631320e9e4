"""A plugin's state, which the host keeps across calls, restarts and updates."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeVar

from feedhost.sdk import limits
from feedhost.sdk.values import PluginError

Container = TypeVar("Container", dict[str, Any], list[Any])


class State:
    """JSON values under text keys. None, `{}` and `[]` are stored by deleting the key."""

    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask
        self._editing: set[tuple[int, str]] = set()

    def get(self, key: str, default: Any = None) -> Any:
        text = self._ask("get_state", key=_checked(key))
        return default if text is None else json.loads(text)

    def set(self, key: str, value: Any) -> None:
        with self._locked(key) as held:
            held[0] = _encode(value)

    def delete(self, key: str) -> None:
        self.set(key, None)

    @contextmanager
    def edit(self, key: str, default: Container) -> Iterator[Container]:
        """Change a dict or list in place, while every other call that would change it waits.

        It is saved when the block ends, unless an exception ends it.
        """
        with self._locked(key) as held:
            value = deepcopy(default) if held[0] is None else json.loads(held[0])
            yield value
            held[0] = _encode(value)

    @contextmanager
    def _locked(self, key: str) -> Iterator[list[str | None]]:
        mark = (threading.get_ident(), _checked(key))
        if mark in self._editing:
            raise RuntimeError(f"{key!r} is being edited already: change the value that edit gave")
        before = self._ask("lock_state", key=key)
        held = [before]
        self._editing.add(mark)
        try:
            yield held
        finally:
            self._editing.remove(mark)
            self._ask("unlock_state", key=key, value=held[0], save=held[0] != before)


def _checked(key: str) -> str:
    if len(key) > limits.STATE_KEY or "\0" in key:
        raise PluginError(f"a state key is text of at most {limits.STATE_KEY} characters")
    return key


def _encode(value: Any) -> str | None:
    text = json.dumps(value, separators=(",", ":"))
    if len(text) > limits.STATE_VALUE:
        raise PluginError(f"one state key holds at most {limits.STATE_VALUE} characters of JSON")
    return None if text in ("null", "{}", "[]") else text
