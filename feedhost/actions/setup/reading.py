"""Reads a setup file as far as its shape, and collects its mistakes with their lines."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from feedhost.actions.setup.references import Missing, Secrets
from feedhost.formats.toml_text import KeyPath, key_lines, spell_key
from feedhost.net.urls import redact
from feedhost.problems import FeedhostError, Problem

MAX_FILE_BYTES = 20_000_000

Table = dict[str, Any]

# A shape is a type, a list of one shape, a table of shapes, or a tuple of those to choose from.
_ANY = "*"
_SWITCH, _PAUSE = (bool, str), (bool, datetime)
_SUBSCRIPTION = {
    **dict.fromkeys(("name", "title", "filter", "template", "interval"), str),
    **dict.fromkeys(("announce", "edits", "notice", "digest", "private"), _SWITCH),
    "paused": _PAUSE,
    "folders": [str],
    "trusted": bool,
}
_FILE = {
    "rooms": {
        _ANY: {
            **dict.fromkeys(("key", "timezone", "language"), str),
            **dict.fromkeys(("quiet", "digest"), (str, bool)),
            "joined": bool,
            "paused": _PAUSE,
            "watches": [(str, {"query": str, "mention": str, "urgent": bool})],
        }
    },
    "feeds": {
        _ANY: {
            "url": str,
            "headers": [str],
            "rooms": [str],
            "in": {_ANY: _SUBSCRIPTION},
            **_SUBSCRIPTION,
        }
    },
    "mixes": {_ANY: {"title": str, "query": str, "cap": int, "public": bool, "feeds": [str]}},
    "plugins": {
        _ANY: {
            **dict.fromkeys(("from", "policy", "version"), str),
            "installed": bool,
            "allow": [str],
            "deny": [str],
            "settings": dict,
        }
    },
}
_OTHER_WORDS = {"to": "rooms", "channels": "rooms", "subscriptions": "feeds", "tz": "timezone"}
_WANTED: dict[type, str] = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    datetime: "a time such as 2027-03-01T09:00:00Z",
    list: 'a list such as ["a", "b"]',
    dict: "a table",
}


class Refused(FeedhostError):
    """`problems` has each mistake of the file."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems[0])
        self.problems = problems


class SetupFile:
    def __init__(self, name: str, content: bytes, secrets: Secrets) -> None:
        self.name, self.secrets = name, secrets
        self._mistakes: list[tuple[KeyPath, Problem]] = []
        if len(content) > MAX_FILE_BYTES:
            raise FeedhostError("setup.too_large", path=name, most=MAX_FILE_BYTES)
        try:
            self._text = content.decode("utf-8-sig")
            tables = self._shaped(tomllib.loads(self._text), _FILE, ())
        except UnicodeDecodeError:
            raise FeedhostError("config.not_utf8", path=name) from None
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise FeedhostError("config.not_toml", path=name, reason=error) from None
        self.refuse_mistakes()
        self.is_blank = not tables
        self.rooms: dict[str, Table] = tables.get("rooms", {})
        self.feeds: dict[str, Table] = tables.get("feeds", {})
        self.mixes: dict[str, Table] = tables.get("mixes", {})
        self.plugins: dict[str, Table] = tables.get("plugins", {})

    @contextmanager
    def at(self, *path: str | int) -> Iterator[None]:
        """An error ends the block, and is noted as a mistake at this key."""
        try:
            yield
        except Missing as missing:
            self._mistakes += [(path, each) for each in missing.problems]
        except FeedhostError as error:
            self.note(path, error.problem)

    def note(self, path: KeyPath, problem: Problem) -> None:
        self._mistakes.append((path, problem))

    @property
    def has_mistakes(self) -> bool:
        return bool(self._mistakes)

    def refuse_mistakes(self) -> None:
        if not self._mistakes:
            return
        lines = key_lines(self._text)
        found = {}
        for path, problem in self._mistakes:
            line = next(lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in lines)
            names = (redact(name) if "://" in name else name for name in path if type(name) is str)
            found[line, str(problem)] = Problem(
                "setup.at_line",
                {"path": self.name, "line": line, "key": spell_key(*(n[:80] for n in names))},
                problem,
            )
        raise Refused([found[each] for each in sorted(found)])

    def _shaped(self, value: Any, shape: Any, path: KeyPath) -> Any:
        choices = shape if isinstance(shape, tuple) else (shape,)
        kinds = {each if isinstance(each, type) else type(each): each for each in choices}
        if isinstance(value, str) and list in kinds:
            value = [value]
        if type(value) not in kinds:
            wanted = " or ".join(_WANTED[kind] for kind in kinds)
            self.note(path, Problem("setup.expected", {"wanted": wanted}))
        elif isinstance(value, str) and "\0" in value:
            self.note(path, Problem("setup.nul"))
        elif isinstance(shape := kinds[type(value)], list):
            return [self._shaped(each, shape[0], (*path, at)) for at, each in enumerate(value)]
        elif isinstance(shape, dict):
            for key, inner in value.items():
                if key in shape or _ANY in shape:
                    value[key] = self._shaped(inner, shape.get(key) or shape[_ANY], (*path, key))
                else:
                    self.note((*path, key), _unknown(key, list(shape)))
        return value


def _unknown(key: str, valid: list[str]) -> Problem:
    word = re.sub("[^a-z]", "", key.lower()[:80])
    nearest = get_close_matches(word, valid, 1, 0.6) or [_OTHER_WORDS.get(word, "")]
    if nearest[0] in valid:
        return Problem("setup.misspelt_key", {"nearest": nearest[0]})
    (nearest_of_all,) = get_close_matches(word, valid, 1, 0)
    return Problem("setup.unknown_key", {"nearest": nearest_of_all, "keys": ", ".join(valid)})
