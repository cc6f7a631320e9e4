"""Regular expressions, and what they can cost.

RE2 cannot be interrupted. At worst its time is the length of the text, times the number of places
in the expression that a match can have reached at once. That number is the expression's weight.
RE2's own program size is no guide to it: `[a-m].{1000}#` is smaller than a list of Russian words
that runs forty times as fast. The size bounds memory only.
"""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from itertools import groupby
from typing import Any

from msgspec import Struct

from feedhost.problems import FeedhostError, Problem

# For all of a query's expressions together.
MAX_WEIGHT = 500
MAX_PROGRAM_SIZE = 30_000
# Weight times bytes, for one query on one item.
_WORK = 8_000_000
_WORK_PAST_THE_LIMITS = 400_000
_LEAST_WEIGHT = 10

_PIECE = re.compile(
    r"""(?P<flags> \(\?[a-zA-Z-]*\) ) | (?P<anchor> \\[bBAz] | [$^] )
      | (?P<open> \( (?:\?(?:P?<\w+>|[a-zA-Z-]*:))? ) | (?P<close> \) ) | (?P<bar> \| )
      | (?P<repeat> [*+?] | \{(?P<least>\d+),?(?P<most>\d*)\} ) \??
      | \\Q (?P<quoted> .*? ) (?:\\E|\Z)
      | (?P<set> \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\] | \\[pPx]\{[^}]*\} | \\[pP]?\w | \. )
      | \\? (?P<letter> . )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)


class Pattern(Struct, frozen=True):
    compiled: Any
    weight: int
    size: int

    def is_in(self, text: bytes, most_bytes: int) -> bool:
        return self.compiled.search(text, 0, most_bytes) is not None


def compile_pattern(expression: str) -> Pattern:
    """A query's /expression/, which is blind to case."""
    size = _compile(expression, case_sensitive=False, never_capture=True).programsize
    # RE2 fills what memory it is given with a cache, which small expressions have no use for.
    memory = min(100_000 + 500 * size, 8 << 20)
    compiled = _compile(expression, case_sensitive=False, never_capture=True, max_mem=memory)
    return Pattern(compiled, _LEAST_WEIGHT + _weigh(expression), size)


@lru_cache(maxsize=256)
def compile_hook_pattern(expression: str) -> Any:
    """A plugin's, which minds case."""
    return _compile(expression)


def too_large(patterns: Collection[Pattern]) -> Problem | None:
    if (weight := sum(each.weight for each in patterns)) > MAX_WEIGHT:
        return Problem("query.regex_too_slow", {"weight": weight, "limit": MAX_WEIGHT})
    if (size := sum(each.size for each in patterns)) > MAX_PROGRAM_SIZE:
        return Problem("query.regex_too_large", {"size": size, "limit": MAX_PROGRAM_SIZE})
    return None


def bytes_to_read(patterns: Collection[Pattern]) -> int:
    """How much of an item a query with these may look at."""
    work = _WORK_PAST_THE_LIMITS if too_large(patterns) else _WORK
    return work // sum(each.weight for each in patterns) if patterns else 0


def _compile(expression: str, **settings: object) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    for name, value in settings.items():
        setattr(options, name, value)
    try:
        return re2.compile(expression.encode(errors="replace").decode(), options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")
        raise FeedhostError("query.bad_regex", reason=reason) from None


def _weigh(expression: str) -> int:
    """Of a valid expression."""
    # For each open group, its alternatives: plain letters, and the weights of all else.
    groups: list[list[list[str | int]]] = [[[]]]
    anchored = False
    for piece in _PIECE.finditer(expression):
        sequence = groups[-1][-1]
        if piece["open"]:
            groups.append([[]])
        elif piece["close"] and len(groups) > 1:
            weight = _weigh_choice(groups.pop())
            groups[-1][-1].append(weight)
        elif piece["bar"]:
            groups[-1].append([])
        elif piece["repeat"]:
            times = max(int(piece["most"] or piece["least"] or 1), 1)
            sequence[-1:] = [times * max(_weigh_sequence(sequence[-1:]), 1)]
        elif piece["letter"] or piece["quoted"]:
            sequence += (piece["letter"] or piece["quoted"]).lower()
        elif piece["anchor"] and not anchored:  # one is free, so that \bword\b is a plain word
            sequence += [0] if sequence else []
        elif piece.start() or not piece["flags"]:
            sequence.append(1)
        anchored = bool(piece["anchor"])
    return sum(map(_weigh_choice, groups))


def _weigh_choice(alternatives: list[list[str | int]]) -> int:
    """Plain beginnings are cheap, since a text can only be in the midst of those that agree."""
    weight, words = len(alternatives) // 4, []
    for sequence in alternatives:
        plain = next((at for at, x in enumerate(sequence) if isinstance(x, int)), len(sequence))
        words.append("".join(map(str, sequence[:plain])))
        weight += _weigh_sequence(sequence[plain:])
    for length in range(1, max(map(len, words)) + 1):
        # RE2 shares a beginning between neighbours only.
        starts = (start for start, _ in groupby(word[:length] for word in words))
        weight += max(Counter(start for start in starts if len(start) == length).values())
    return max(weight, 1)


def _weigh_sequence(sequence: list[str | int]) -> int:
    return sum(each if isinstance(each, int) else 1 for each in sequence)
