"""Column types for values that are stored as text, and SQL's view of a room's kind."""

import msgspec
from sqlalchemy import ColumnElement, Dialect, Text, TypeDecorator, type_coerce

from feedhost.problems import Problem
from feedhost.room import CONSOLE_ROOM, MIX_PREFIX, USER_PREFIX, Room

_decode_problem = msgspec.json.Decoder(Problem).decode


class RoomColumn(TypeDecorator[Room]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Room | None, dialect: Dialect) -> str | None:
        return None if value is None else str(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Room | None:
        return None if value is None else Room.parse(value)


class ProblemColumn(TypeDecorator[Problem]):
    """As JSON."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Problem | None, dialect: Dialect) -> str | None:
        return None if value is None else msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: Dialect) -> Problem | None:
        return None if value is None else _decode_problem(value)


def is_mix(room: ColumnElement[Room]) -> ColumnElement[bool]:
    return _starts(room, MIX_PREFIX)


def is_user(room: ColumnElement[Room]) -> ColumnElement[bool]:
    return _starts(room, USER_PREFIX)


def is_on_a_network(room: ColumnElement[Room]) -> ColumnElement[bool]:
    return (room != CONSOLE_ROOM) & ~is_user(room) & ~is_mix(room)


def is_on(room: ColumnElement[Room], network: str) -> ColumnElement[bool]:
    return _starts(room, str(Room.on(network, "")))


def room_of_mix(name: ColumnElement[str]) -> ColumnElement[Room]:
    return type_coerce(MIX_PREFIX + name, RoomColumn)


def _starts(room: ColumnElement[Room], prefix: str) -> ColumnElement[bool]:
    return type_coerce(room, Text).startswith(prefix, autoescape=True)
