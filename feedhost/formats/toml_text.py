"""What tomllib lacks: a value's spelling, and the line that a key is on.

tomlkit knows no lines either, and writes escapes of TOML 1.1 that tomllib refuses.
"""

import re
import tomllib
from collections.abc import Iterator
from datetime import date, time
from typing import Any

KeyPath = tuple[str | int, ...]  # a number is a place in a list

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}
_WIDTH = 100
_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5} | \'\'\'.*?'{3,5} | "(?:\\.|[^"\\])*" | '[^']*'
      | \#[^\n]* | [][{},\n] | [^][{},\s"'\#]+''',
    re.X | re.S,
)


def spell(value: object) -> str:
    """On one line, and with nothing in it that could steer a terminal."""
    if isinstance(value, str):
        if value.isprintable() and "'" not in value and ('"' in value or "\\" in value):
            return f"'{value}'"
        is_plain = value.isprintable() and '"' not in value and "\\" not in value
        return f'"{value if is_plain else "".join(map(_escaped, value))}"'
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, dict):
        pairs = ", ".join(f"{spell_key(key)} = {spell(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    return value.isoformat() if isinstance(value, date | time) else str(value).lower()


def spell_key(*names: str) -> str:
    return ".".join(name if _BARE_KEY.fullmatch(name) else spell(name) for name in names)


def spell_pair(key: str, value: object) -> str:
    """A long list gets a line for each element, so that a change to it is a short diff."""
    line = f"{key} = {spell(value)}"
    if isinstance(value, list) and len(value) > 1 and (len(line) > _WIDTH or len(value) > 3):
        return "\n".join([f"{key} = [", *(f"  {spell(each)}," for each in value), "]"])
    return line


def _escaped(letter: str) -> str:
    if letter in _ESCAPES or letter.isprintable():
        return _ESCAPES.get(letter, letter)
    return f"\\u{ord(letter):04x}" if ord(letter) < 2**16 else f"\\U{ord(letter):08x}"


def key_lines(text: str) -> dict[KeyPath, int]:
    """The first line of each key, and of each element of a list, in a valid document."""
    lines: dict[KeyPath, int] = {}
    table: KeyPath = ()
    repeats: dict[KeyPath, int] = {}  # of each [[table]]
    for line, statement, elements in _statements(text):
        path, value = _only_key(tomllib.loads(statement))
        if statement.startswith("[["):
            repeats[path] = repeats.get(path, -1) + 1
            path = (*path, repeats[path])
        if statement.startswith("["):
            table = path
        else:
            path = table + path
        for length in range(1, len(path) + 1):
            lines.setdefault(path[:length], line)
        if isinstance(value, list):
            lines |= {(*path, at): each for at, each in enumerate(elements)}
    return lines


def _only_key(value: Any) -> tuple[KeyPath, Any]:
    path: KeyPath = ()
    while isinstance(value, dict) and len(value) == 1:
        [(key, value)] = value.items()
        path += (key,)
    return path, value


def _statements(text: str) -> Iterator[tuple[int, str, list[int]]]:
    """Each header or pair: its line, its text, and the lines of its list's elements."""
    line, first_line, depth, start, awaits_element = 1, 1, 0, None, False
    elements: list[int] = []
    for match in _TOKEN.finditer(text := text + "\n"):
        token = match[0]
        if token == "\n" and not depth and start is not None:
            yield first_line, text[start : match.end()], elements
            start, elements = None, []
        elif token[0] not in "\n#":
            if start is None:
                start, first_line = match.start(), line
            if awaits_element and token != "]":
                elements.append(line)
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            awaits_element = depth == 1 and token in ("[", ",")
        line += token.count("\n")
