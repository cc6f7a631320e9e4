"""Reads parameters and bodies. What feedhost cannot honour is refused, never ignored."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from feedhost.problems import FeedhostError
from feedhost.web.api.base import Call
from feedhost.web.arguments import form_pairs, number

S = TypeVar("S", bound=Struct)
T = TypeVar("T")

Number = Annotated[int, Meta(ge=0, lt=10**18)]
Text = Annotated[str, Meta(pattern=r"^[^\x00]*$")]  # PostgreSQL has no NUL
_TRUTHS = {"1": True, "t": True, "true": True, "0": False, "f": False, "false": False}


class Parameters:
    """Of the query. An empty one counts as absent."""

    def __init__(self, call: Call) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in form_pairs(call.request.uri.partition(b"?")[2]):
            if value := value.strip():
                self._values.setdefault(name, []).append(value)

    def allow_only(self, known: Collection[str]) -> None:
        for name in self._values:
            if name not in known:
                raise FeedhostError("apps.unsupported", name=name[:80])

    def text(self, name: str) -> str | None:
        values = set(self._values.get(name, ()))
        if len(values) > 1:
            raise FeedhostError("apps.given_twice", name=name)
        return next(iter(values), None)

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if (value := number(text)) is None and text:
            raise FeedhostError("apps.not_a_number", name=name)
        return value

    def truth(self, name: str) -> bool | None:
        return self.choice(name, _TRUTHS)

    def choice(self, name: str, meanings: Mapping[str, T]) -> T | None:
        text = self.text(name)
        return None if text is None else _meaning(name, text, meanings)

    def choices(self, name: str, meanings: Mapping[str, T]) -> set[T]:
        return {_meaning(name, text, meanings) for text in self._values.get(name, ())}


def _meaning(name: str, text: str, meanings: Mapping[str, T]) -> T:
    if text.lower() not in meanings:
        raise FeedhostError("apps.bad_choice", name=name, choices=", ".join(meanings))
    return meanings[text.lower()]


async def body(call: Call, kind: type[S], present: Mapping[str, object] | None = None) -> S:
    """Another field may come only if it asks for nothing: off, empty, or as it is at `present`.

    Clients send every option with its default, and some send back all that they were given.
    """

    def read() -> S:
        try:
            fields = msgspec.json.decode(call.request.content.read(), type=dict[str, Any])
            for name, value in fields.items():
                is_known = name in kind.__struct_fields__
                if value and not is_known and value != (present or {}).get(name):
                    raise FeedhostError("apps.unsupported", name=name[:80])
            return msgspec.convert({k: v for k, v in fields.items() if v is not None}, kind)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise FeedhostError("apps.bad_body", reason=str(error)[:200]) from None

    return await call.in_turn(read)
