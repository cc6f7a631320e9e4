"""What went wrong, as a code and its facts. It becomes a sentence only where it is shown.

The code `net.timed_out` is worded by the key `timed_out` in `messages/net.toml`. A sentence
with a count has the keys `one` and `other`, and `by` if that fact is not called `count`.

Facts are stored, so they are in no language. Words go in a fact that is itself a problem, or the
sentence names how a fact is to be worded: `{wait:duration}`, `{urls:and}`, `{names:or_none}`.
"""

from collections.abc import Sequence
from functools import cache, reduce
from string import Formatter
from typing import Any

from msgspec import Struct

from feedhost.language import ENGLISH, _, ngettext, speaking
from feedhost.wording import listed, number, spelt_length


class Problem(Struct, frozen=True, omit_defaults=True):
    code: str
    facts: "dict[str, str | int | float | Problem | None]" = {}
    cause: "Problem | None" = None  # `{cause}` in the sentence

    @classmethod
    def quoting(cls, text: str) -> "Problem":
        """Somebody else's words, such as a server's or a plugin's."""
        return cls("general.quoted", {"text": text})

    @classmethod
    def chain(cls, code: str, problems: "Sequence[Problem]") -> "Problem":
        """One or more as one, by a sentence that joins `{first}` to `{cause}`."""
        *others, together = problems
        for problem in reversed(others):
            together = cls(code, {"first": problem}, together)
        return together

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
                exact = float(str(self.facts[sentence.get("by", "count")]))
                count = int(exact) if exact.is_integer() else 2  # 0.5 seconds, 1.5 seconds
                sentence = ngettext(sentence["one"], sentence["other"], count)
            return _Facts().format(sentence, **self.facts, cause=cause)
        except (KeyError, OSError, ValueError):  # it was stored by another release
            return " ".join(map(str, filter(None, (self.code, *self.facts.values(), cause))))


class _Facts(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, Problem):
            return value.shown()
        match format_spec:
            case ",":
                return number(value)
            case "duration":
                return spelt_length(str(value))
            case "and":
                return reduce(lambda *two: listed(two, "and"), str(value).split(" and "))
            case "or_none":
                return _("none") if value == "none" else str(value)
        return format(value, format_spec)


class FeedhostError(Exception):
    """An expected failure. Its sentence is one line that names the cause, and the cure if any."""

    problem: Problem

    def __init__(
        self, code: str | Problem, /, cause: "Problem | FeedhostError | None" = None, **facts: Any
    ) -> None:
        if isinstance(cause, FeedhostError):
            cause = cause.problem
        plain = {
            name: value if isinstance(value, int | float | Problem | None) else str(value)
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
