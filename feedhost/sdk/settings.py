"""The settings that a plugin.toml declares, and the operator's values for them.

`declared` is its `[settings]` table, or None for a plugin that has none and so takes any value.
No message here quotes a value, since it may be a secret.
"""

import json
import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from feedhost.problems import Problem

Declared = Mapping[str, Mapping[str, Any]] | None

ANY_OTHER = "*"  # declares every key that is not declared by name
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "text": ((str,), "settings.must_be_text"),
    "secret": ((str,), "settings.must_be_text"),
    "integer": ((int,), "settings.must_be_integer"),
    "number": ((int, float), "settings.must_be_number"),
    "boolean": ((bool,), "settings.must_be_boolean"),
    "list": ((list,), "settings.must_be_list"),
    "table": ((dict,), "settings.must_be_table"),
}
_FIELDS = ("type", "default", "help", "required", "secret", "choices")
_KEY = re.compile(r"[A-Za-z0-9_-]+")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class SettingError(ValueError):
    def __init__(self, problem: "Problem | str") -> None:
        super().__init__(str(problem))
        if isinstance(problem, str):
            problem = _problem("general.quoted", {"text": problem})
        self.problem = problem


def _problem(code: str, facts: dict[str, Any] | None = None) -> "Problem":
    from feedhost.problems import Problem  # the SDK starts with the standard library alone

    return Problem(code, facts or {})


def check_declarations(declared: Declared) -> None:
    for key, declaration in (declared or {}).items():
        if mistake := next(_declaration_mistakes(key, declaration), None):
            raise SettingError(f"[settings.{key}] {mistake}")


def mistakes(declared: Declared, values: Mapping[str, Any]) -> "list[Problem]":
    """What is wrong with the values that are there. `missing` tells of the others."""
    found = []
    for key, value in values.items():
        try:
            if reason := _unfit(key, declaration_of(declared, key), value):
                found.append(reason)
        except SettingError as error:
            found.append(error.problem)
    return found


def missing(declared: Declared, values: Mapping[str, Any]) -> list[str]:
    """The keys that are required and have no value."""
    return [key for key in declared or {} if is_required(declared, key) and key not in values]


def with_defaults(declared: Declared, values: Mapping[str, Any]) -> dict[str, Any]:
    defaults = {key: each["default"] for key, each in (declared or {}).items() if "default" in each}
    return {**deepcopy(defaults), **values}


def checked(declared: Declared, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values with their defaults, if nothing is wrong or missing."""
    absent = (f"{key} is required" for key in missing(declared, values))
    if wrong := [*map(str, mistakes(declared, values)), *absent]:
        raise SettingError("; ".join(wrong))
    return with_defaults(declared, values)


def declaration_of(declared: Declared, key: str) -> Mapping[str, Any]:
    """It is empty for a plugin that declares no settings."""
    if declared is None:
        return {}
    if found := declared.get(key) or declared.get(ANY_OTHER):
        return found
    if not declared:
        raise SettingError(_problem("settings.none_declared", {"key": key}))
    raise SettingError(
        _problem("settings.unknown", {"key": key, "nearest": nearest(key, declared)})
    )


def is_required(declared: Declared, key: str) -> bool:
    declaration = (declared or {}).get(key)
    if not declaration or key == ANY_OTHER:
        return False
    return bool(declaration.get("required", "default" not in declaration))


def is_secret(declared: Declared, key: str) -> bool:
    declaration = (declared or {}).get(key) or (declared or {}).get(ANY_OTHER) or {}
    return declaration.get("type") == "secret" or bool(declaration.get("secret"))


def nearest(word: str, words: Mapping[str, Any] | Sequence[str]) -> str:
    return get_close_matches(word.lower(), list(words), 1, 0)[0]


def read_key(text: str) -> tuple[str, ...]:
    """`hooks.widget` names `widget` in the table `hooks`."""
    with suppress(tomllib.TOMLDecodeError):
        path, inner = [], tomllib.loads(f"{text} = 0")
        while isinstance(inner, dict) and len(inner) == 1:
            [(name, inner)] = inner.items()
            path.append(name)
        if path and tomllib.loads(f"{text} = 1") != tomllib.loads(f"{text} = 0"):  # no comment
            return tuple(path)
    # A room or an address, which TOML would have in quotes.
    table, _, name = text.partition(".")
    if not (_KEY.fullmatch(table) and name):
        raise SettingError(_problem("settings.bad_key"))
    return table, name


def spell_key(path: Sequence[str]) -> str:
    return ".".join(
        name if _KEY.fullmatch(name) else json.dumps(name, ensure_ascii=False) for name in path
    )


def read_value(declared: Declared, path: Sequence[str], text: str) -> Any:
    """What was typed for a key: as in TOML, though text and a list of words need no quotes."""
    key, declaration = path[0], declaration_of(declared, path[0])
    kind = declaration.get("type")
    if len(path) > 1:
        if kind not in ("table", None):
            raise SettingError(_problem("settings.not_a_table", {"key": key}))
        kind, declaration = None, {}
    value = _from_toml(text)
    if kind in ("text", "secret"):
        value = value if isinstance(value, str) else text
    elif kind == "boolean":
        value = _BOOLEANS.get(text.lower())
    elif kind == "list" and not text.startswith("["):
        value = [word.strip() for word in text.split(",") if word.strip()]
    elif kind is None and text.startswith(("[", "{")):
        if value is None:
            raise SettingError(_problem("settings.not_toml", {"key": spell_key(path)}))
    elif kind is None and (value is None or is_secret(declared, key)):
        value = value if isinstance(value, str) else text
    if reason := _unfit(key, declaration, value):
        raise SettingError(reason)
    return value


def _from_toml(text: str) -> Any:
    """None unless it is one value that JSON can carry."""
    with suppress(ValueError, TypeError):
        # In a list, so that what follows a # is not dropped as a comment.
        [[value]] = tomllib.loads(f"value = [{text}]").values()
        json.dumps(value, allow_nan=False)
        return value
    return None


def _unfit(key: str, declaration: Mapping[str, Any], value: object) -> "Problem | None":
    if not declaration:
        return None
    types, code = _TYPES[declaration["type"]]
    if type(value) not in types or (isinstance(value, float) and not math.isfinite(value)):
        return _problem(code, {"key": key})
    choices = declaration.get("choices")
    if choices and any(each not in choices for each in _each(value)):
        return _problem(
            "settings.not_a_choice", {"key": key, "choices": ", ".join(map(str, choices))}
        )
    return None


def _each(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _declaration_mistakes(key: str, declaration: Mapping[str, Any]) -> Iterator[str]:
    if key != ANY_OTHER and not _KEY.fullmatch(key):
        yield "needs a name of letters, digits, '-' and '_'"
    for field in declaration.keys() - _FIELDS:
        yield f"has no field called {field}; did you mean {nearest(field, _FIELDS)}?"
    if declaration.get("type") not in list(_TYPES):
        yield f"needs a type: one of {', '.join(_TYPES)}"
    kinds = {"help": "text", "required": "boolean", "secret": "boolean", "choices": "list"}
    for field, kind in kinds.items():
        if field in declaration and (reason := _unfit(field, {"type": kind}, declaration[field])):
            yield str(reason)
    if "default" in declaration:
        if key == ANY_OTHER or declaration.get("required"):
            yield "cannot have a default"
        if reason := _unfit("default", declaration, declaration["default"]):
            yield str(reason)
