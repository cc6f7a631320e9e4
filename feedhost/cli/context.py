"""What every command starts from: the home, its config, its database, and the output."""

import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from feedhost.cli import garbage

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from feedhost.actions.core import Core
    from feedhost.config import Config
    from feedhost.config.home import Home
    from feedhost.room import Room
    from feedhost.store.engine.database import Database

T = TypeVar("T")

# So that `-word` in a query is no option.
TEXT_FOLLOWS = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")


def home() -> "Home":
    from feedhost.config.home import Home

    chosen = Home(click.get_current_context().obj)
    chosen.make()
    return chosen


def config() -> "Config":
    from feedhost.chat.kinds import KINDS
    from feedhost.config.load import load_config

    return load_config(home(), KINDS)


def _database() -> "closing[Database]":
    from feedhost.store.engine.database import Database

    return closing(Database(home(), config().database))


@contextmanager
def transaction(writing: bool = False) -> Iterator["Connection"]:
    with _database() as database, database.write() if writing else database.read() as conn:
        yield conn


@contextmanager
def search_transaction() -> Iterator["Connection"]:
    """Brings the index up to date first, since there may be no daemon to do it."""
    from feedhost.store.search import redacted

    with _database() as database:
        while True:
            with database.read() as conn:
                if not redacted.is_behind(conn):
                    yield conn
                    return
            with database.write() as conn:
                redacted.catch_up(conn)


def with_core(work: "Callable[[Core], Awaitable[T]]") -> T:
    """Run work that needs the network or plugins."""
    import logging

    from feedhost.service.logs import start_logging
    from feedhost.service.wiring import run_once

    start_logging(logging.WARNING)
    garbage.end_imports(garbage.IN_A_COMMAND)
    return run_once(home(), config(), work)


def room(text: str) -> "Room":
    from feedhost.actions.rooms import checked_room

    settings = config()
    checked = checked_room(settings, text)
    if checked.name and checked.network not in settings.chat:
        from feedhost.actions import known_rooms

        with transaction() as conn:
            known_rooms.check_network(checked, known_rooms.networks(conn, settings))
    return checked


def room_if_given(text: str | None) -> "Room | None":
    return None if text is None else room(text)


def print_json(value: object) -> None:
    import msgspec

    # JSON allows C1 control codes as they are, but a terminal acts on them.
    encoded = msgspec.json.encode(value)
    click.echo(re.sub(rb"\xc2([\x80-\x9f])", lambda code: b"\\u%04x" % code[1][0], encoded))


def print_text(text: str, err: bool = False) -> None:
    """One line that may hold a feed's text, which must not steer the terminal."""
    from feedhost.chat.text import clean

    click.echo(clean(text), err=err)


def print_table(header: list[str], rows: list[list[str]]) -> None:
    """Columns padded to line up, except the last."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for *cells, last in (header, *rows):
        padded = (c + " " * (w - cell_len(c)) for c, w in zip(cells, widths, strict=False))
        print_text("  ".join([*padded, last]).rstrip())
