"""How the database differs from the file, and the one rule for what the file leaves out."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from feedhost.actions.setup.reading import SetupFile
from feedhost.actions.setup.settings import Settings
from feedhost.formats.toml_text import KeyPath, spell
from feedhost.problems import Problem
from feedhost.store.announcing.setup_rows import Columns, Reference


class Given(NamedTuple):
    value: Any
    path: KeyPath


def given_in(table: Mapping[str, Any], *path: str) -> dict[str, Given]:
    return {key: Given(value, (*path, key)) for key, value in table.items()}


class Difference:
    def __init__(self, file: SetupFile, prune: bool) -> None:
        self.file, self.prune = file, prune
        self.lines: list[tuple[str, str]] = []  # each with its subject
        self.kept: list[tuple[str, str]] = []
        self.warnings: list[Problem] = []
        self.references: dict[str, Reference | None] = {}

    def add(self, subject: object, what: str) -> None:
        self.lines.append((str(subject), f"+ {subject}: {what}"))

    def change(self, subject: object, what: str) -> None:
        self.lines.append((str(subject), f"~ {subject}: {what}"))

    def remove(self, subject: object, what: str) -> bool:
        """Whether it is to go. What the file leaves out stays, unless this is a prune."""
        (self.lines if self.prune else self.kept).append((str(subject), f"- {subject}: {what}"))
        return self.prune

    def remember(self, references: Mapping[str, Reference | None]) -> None:
        for place, reference in references.items():
            self.references[place] = self.references.get(place) or reference

    def new_settings(self, settings: Settings, given: Mapping[str, Given]) -> tuple[Columns, str]:
        """The columns that the file sets, and the same in words."""
        columns: Columns = {}
        words = []
        for key, (value, path) in given.items():
            if setting := settings.get(key):
                with self.file.at(*path):
                    columns |= setting.read(value)
                    words.append(f", {key} = {spell(setting.show(columns))}")
        return columns, "".join(words)

    def changed_settings(
        self,
        settings: Settings,
        given: Mapping[str, Given],
        stored: Columns,
        subject: object,
        prefix: str = "",
    ) -> Columns:
        """A value that is stored already is not checked: it may have been set under other rules."""
        changes: Columns = {}
        for key, setting in settings.items():
            before = setting.show(stored)
            if key not in given:
                is_set = before != setting.show(setting.default)
                if is_set and self.remove(subject, f"{prefix}{key} = {spell(before)}"):
                    changes |= setting.default
            elif given[key].value != before:
                with self.file.at(*given[key].path):
                    columns = setting.read(given[key].value)
                    if (after := setting.show(columns)) != before:
                        self.change(subject, f"{prefix}{key} = {spell(after)}, was {spell(before)}")
                        changes |= columns
        return changes
