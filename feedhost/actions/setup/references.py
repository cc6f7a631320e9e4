"""Secrets in the file: `${VARIABLE}` and `${file:PATH}`. `$${` is a plain `${`."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

from feedhost.problems import FeedhostError, Problem
from feedhost.store.announcing.setup_rows import Reference

MAX_SECRET_BYTES = 2**16

_TOKEN = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*|file:[^}\0]+)\})?")


class Missing(FeedhostError):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__(problems[0])
        self.problems = problems


def escape(text: str) -> str:
    return text.replace("${", "$${")


def split(written: str) -> tuple[list[str], list[str]]:
    """The plain pieces, and the references between them."""
    plain, names, end = [""], [], 0
    for match in _TOKEN.finditer(written):
        plain[-1] += written[end : match.start()]
        end = match.end()
        if match[1]:
            names.append(match[1])
            plain.append("")
        elif match[0] == "${":
            raise FeedhostError("setup.bad_reference")
        else:
            plain[-1] += "${"
    plain[-1] += written[end:]
    return plain, names


def between(plain: list[str], value: str) -> list[str] | None:
    """What must stand between these pieces to make the value, if anything can."""
    if len(plain) == 1:
        return [] if value == plain[0] else None
    first, *inner, last = plain
    if not (value.startswith(first) and value.endswith(last)):
        return None
    rest, found = value[len(first) : len(value) - len(last)], []
    for piece in inner:
        if (at := rest.find(piece, 1)) < 0:
            return None
        found.append(rest[:at])
        rest = rest[at + len(piece) :]
    return [*found, rest] if rest else None


def digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()


class Secrets:
    """Reads each reference once, and notes which values came from one."""

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._environment = folder, environment
        self._values: dict[str, str | Problem] = {}

    def fill(
        self,
        written: str,
        stored: Iterable[str] = (),
        fit: Callable[[str, str], str] = lambda before, value: value,
    ) -> str:
        """Where a secret is not to be had, the one stored value that the text describes will do."""
        plain, names = split(written)
        values = list(map(self._value, names))
        if missing := [each for each in values if isinstance(each, Problem)]:
            known = [plain[0]]
            for value, piece in zip(values, plain[1:], strict=True):
                if isinstance(value, Problem):
                    known.append(piece)
                else:
                    known[-1] += fit(known[-1], value) + piece
            described = {each for each in stored if between(known, each) is not None}
            if len(described) != 1:
                raise Missing(missing)
            return described.pop()
        text = plain[0]
        for value, piece in zip(values, plain[1:], strict=True):
            text += fit(text, str(value)) + piece
        return text

    def reference(
        self, place: str, written: str, value: str, feed_id: int | None = None
    ) -> dict[str, Reference | None]:
        """What to remember of a place: None for a plain value, and nothing for an unread one."""
        if not (names := split(written)[1]):
            return {place: None}
        if any(isinstance(self._value(name), Problem) for name in names):
            return {}
        return {place: Reference(place, feed_id, written, digest(value))}

    def _value(self, name: str) -> str | Problem:
        if name not in self._values:
            self._values[name] = self._read(name)
        return self._values[name]

    def _read(self, name: str) -> str | Problem:
        if not name.startswith("file:"):
            value = self._environment.get(name, "").strip("\r\n")
            if not value:
                return Problem("setup.variable_unset", {"name": name})
        else:
            path = self._folder / Path(name.removeprefix("file:")).expanduser()
            try:
                with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
                    value = file.read(MAX_SECRET_BYTES + 1).strip("\r\n")
            except OSError as error:
                return Problem("setup.file_unread", {"path": str(path), "reason": error.strerror})
        if not 0 < len(value) <= MAX_SECRET_BYTES or re.search("[\0\ud800-\udfff]", value):
            raise FeedhostError("setup.unfit_secret", name=name, most=MAX_SECRET_BYTES)
        return value


def fit_for_url(before: str, value: str) -> str:
    """A password or a token as its owner has it may hold what would end its part of a URL."""
    if not before:
        return value
    is_password = re.search(r"//[^/?#]*:$", before) and not value.isdecimal()
    return re.sub(r"[/?#\[\] ]" if is_password else "[# ]", lambda m: quote(m[0], ""), value)
