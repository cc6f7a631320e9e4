"""What a plugin offers, as plain data that a host can keep and consult without starting it."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal[
    "command",
    "listener",
    "before_store",
    "after_store",
    "source",
    "claim",
    "destination",
    "widget",
    "view",
    "timer",
    "web",
    "feed",
    "service",
    "network",
]


@dataclass(frozen=True)
class Occasion:
    """The facts that a hook's preconditions are tried on."""

    text: str | bytes = ""  # a message, an address, an item's HTML or a page's body
    names: Collection[str] = ()  # of the room, feed or page
    content_type: str = ""


@dataclass(frozen=True)
class Hook:
    kind: Kind
    name: str
    help: str = ""
    usage: str = ""
    rights: int = 0
    pattern: str = ""
    markers: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    chosen: str = ""
    every: float = 0
    place: Literal["above", "below"] = "below"
    label: str = ""  # on a view's button
    # Of a web route:
    path: str = ""
    methods: tuple[str, ...] = ()
    for_users: bool = False
    max_body: int = 0
    # Of a network:
    keys: tuple[str, ...] = ()
    rooms: tuple[str, str] = ("", "")  # a pattern and an example
    owners: tuple[str, str] = ("", "")
    overlap: bool = False
    notices: bool = False

    def wants(
        self, occasion: Occasion, choices: Collection[str], search: Callable[[str, str], object]
    ) -> bool:
        """`choices` is what `self.chosen` lists now, and `search` tries a regular expression."""
        text = occasion.text
        if self.chosen and not any(spelling(name) in choices for name in occasion.names):
            return False
        if self.types and occasion.content_type.split(";")[0].strip().lower() not in self.types:
            return False
        if isinstance(text, bytes):
            return not self.markers or any(marker.encode() in text for marker in self.markers)
        if self.markers and not any(marker in text for marker in self.markers):
            return False
        return not self.pattern or bool(search(self.pattern, text))


@dataclass(frozen=True)
class Declarations:
    hooks: tuple[Hook, ...] = ()
    has_self_check: bool = False
    follow_settings: bool = False  # its import reads them, so other settings may give other hooks


def routes_for(hooks: Iterable[Hook], path: str) -> list[Hook]:
    """The web hooks that serve a path, the most exact first."""
    found = [
        hook
        for hook in hooks
        if hook.path == path or (hook.path.endswith("*") and path.startswith(hook.path[:-1]))
    ]
    return sorted(found, key=lambda hook: (hook.path.endswith("*"), -len(hook.path)))


def spelling(name: str) -> str:
    """What a chosen name or URL is compared by."""
    if "%" in name:
        from urllib.parse import unquote

        name = unquote(name)
    return name.strip().lower().rstrip("/")


def choices_in(*values: object) -> set[str]:
    """The names that settings or state list: strings, nested lists of them, or a table's keys."""
    found = set()
    for value in values:
        if isinstance(value, str):
            found.add(spelling(value))
        elif isinstance(value, list | tuple | dict):
            found |= choices_in(*value)
    return found
