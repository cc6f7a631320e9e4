"""What went wrong, as a code and its facts. It becomes a sentence only where it is shown.

The code `net.timed_out` is worded by the key `timed_out` in `messages/net.toml`. A sentence
with a count has the keys `one` and `other`, and `by` if that fact is not called `count`.
"""

from functools import cache
from typing import Any

from msgspec import Struct

from feedhost.language import ENGLISH, _, ngettext, speaking


class Problem(Struct, frozen=True, omit_defaults=True):
    code: str
    facts: dict[str, str | int | float | None] = {}
    cause: "Problem | None" = None  # `{cause}` in the sentence

    @classmethod
    def quoting(cls, text: str) -> "Problem":
        """Somebody else's words, such as a server's or a plugin's."""
        return cls("general.quoted", {"text": text})

    def __str__(self) -> str:
        """In English, for logs, the command line and whatever is stored."""
        with speaking(ENGLISH):
            return self.shown()

    def shown(self) -> str:
        """In the language of whoever is being answered."""
        area, _dot, key = self.code.partition(".")
        cause = self.cause and self.cause.shown()
        try:
            sentence = sentences(area)[key]
            if isinstance(sentence, str):
                sentence = _(sentence)
            else:
                count = int(self.facts[sentence.get("by", "count")] or 0)
                sentence = ngettext(sentence["one"], sentence["other"], count)
            return sentence.format(**self.facts, cause=cause)
        except (KeyError, OSError, ValueError):  # it was stored by another release
            return " ".join(map(str, filter(None, (self.code, *self.facts.values(), cause))))


class FeedhostError(Exception):
    """An expected failure. Its sentence is one line that names the cause, and the cure if any."""

    problem: Problem

    def __init__(
        self, code: str | Problem, /, cause: "Problem | FeedhostError | None" = None, **facts: Any
    ) -> None:
        if isinstance(cause, FeedhostError):
            cause = cause.problem
        plain = {
            name: value if isinstance(value, int | float | None) else str(value)
            for name, value in facts.items()
        }
        self.problem = Problem(code, plain, cause) if isinstance(code, str) else code
        super().__init__(self.problem.code)

    @property
    def code(self) -> str:
        return self.problem.code

    def __str__(self) -> str:
        return str(self.problem)

    def shown(self) -> str:
        return self.problem.shown()


@cache
def sentences(area: str) -> dict[str, str | dict[str, str]]:
    import tomllib

    from importlib_resources import files

    return tomllib.loads((files("feedhost") / "messages" / f"{area}.toml").read_text("utf-8"))
