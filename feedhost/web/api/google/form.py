"""A request's parameters, which may be repeated and be in its address or body, and "OK"."""

import re

from feedhost.problems import FeedhostError
from feedhost.web.arguments import form_pairs
from feedhost.web.responses import Response

MOST_PARAMETERS = 50_000
_WHOLE = re.compile(r"(-?[0-9]{1,19})(\.[0-9]*)?")  # a time may have a fraction


class Form:
    def __init__(self, query: bytes, body: bytes = b"") -> None:
        if body.count(b"&") >= MOST_PARAMETERS:
            raise FeedhostError("google_reader.too_many_parameters", most=MOST_PARAMETERS)
        # The body comes first, since Read You repeats an address in the query without escaping it.
        self._values = _grouped(query) | _grouped(body)

    def all(self, name: str) -> list[str]:
        return self._values.get(name, [])

    def some(self, name: str) -> list[str]:
        if not (values := self.all(name)):
            raise FeedhostError("google_reader.missing", name=name)
        return values

    def get(self, name: str) -> str:
        """Empty if it is not there."""
        if len(values := set(self.all(name))) > 1:
            raise FeedhostError("google_reader.repeated", name=name)
        return next(iter(values), "")

    def need(self, name: str) -> str:
        self.some(name)
        return self.get(name)

    def number(self, name: str) -> int | None:
        """Zero or less is how apps say that there is none."""
        if not (text := self.get(name).strip()):
            return None
        if not (found := _WHOLE.fullmatch(text)):
            raise FeedhostError("google_reader.not_a_number", name=name)
        return min(int(found[1]), 2**62) if int(found[1]) > 0 else None


def _grouped(encoded: bytes) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for name, value in form_pairs(encoded):
        if value:
            values.setdefault(name, []).append(value)
    return values


def ok() -> Response:
    """With no line break, which newsboat would take for a failure."""
    return Response(b"OK", "text/plain")
