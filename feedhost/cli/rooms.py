"""Commands about a room as a whole. Each runs the chat command of its name, as an owner."""

from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from feedhost.actions.core import Core
    from feedhost.config import Config
    from feedhost.room import Room

_MOST_ROOMS_NAMED = 10


def _about_a_room(name: str, usage: str, summary: str) -> click.Command:
    @click.command(name, help=summary, context_settings=context.TEXT_FOLLOWS)
    @click.argument("words", nargs=-1, metavar=usage)
    @click.option("--room", "--to", metavar="ROOM", help="[default: the only one, or console]")
    def run(words: tuple[str, ...], room: str | None, mention: str | None = None) -> None:
        if {"--me", "--mention"} & {*" ".join(words).split()}:
            raise click.UsageError("Name the person: --mention NICK.")

        async def work(core: "Core") -> list[str]:
            about, rest = await core.store.read(_room_meant, core.config, room, words)
            lines = await _obey(core, name, ("--me", *rest) if mention else rest, about, mention)
            is_guessed = room is None and rest == words
            return [f"{about}: {line}" for line in lines] if is_guessed else lines

        if mention is not None and not (words and mention.split() == [mention]):
            raise click.UsageError("--mention takes one nick, and goes with a QUERY.")
        for line in context.with_core(work):
            context.print_text(line)

    return run


def _room_meant(
    conn: "Connection", config: "Config", option: str | None, words: tuple[str, ...]
) -> "tuple[Room, tuple[str, ...]]":
    """The room, and the words that are left. It may come first, as it does in private chat."""
    from feedhost.actions import known_rooms
    from feedhost.actions.rooms import checked_room
    from feedhost.problems import FeedhostError
    from feedhost.room import CONSOLE_ROOM
    from feedhost.store.announcing import subscriptions

    network, slash, name = words[0].lower().partition("/") if words else ("", "", "")
    if option is None and slash and (name[:1] == "#" or network in config.chat):
        option, words = words[0], words[1:]
    if option is not None:
        known_rooms.check_known(conn, config, room := checked_room(config, option))
        return room, words
    others = sorted(known_rooms.every(conn, config) - {CONSOLE_ROOM})
    if not others or subscriptions.in_room(conn, CONSOLE_ROOM):
        return CONSOLE_ROOM, words
    if len(others) > 1:
        raise FeedhostError("rooms.choose", rooms=", ".join(map(str, others[:_MOST_ROOMS_NAMED])))
    return others[0], words


async def _obey(
    core: "Core",
    name: str,
    words: tuple[str, ...],
    about: "Room | None" = None,
    mention: str | None = None,
) -> list[str]:
    from feedhost.chat.network import Line, Message, Rights
    from feedhost.commands import builtin
    from feedhost.commands.table import Call, Conversation, Mistyped
    from feedhost.problems import FeedhostError
    from feedhost.room import CONSOLE

    commands, text = {each.name: each for each in builtin.COMMANDS}, " ".join(words).strip()
    you = mention or "you"
    message = Message(CONSOLE, CONSOLE, you, CONSOLE, you, you, Rights.OWNER, text)
    try:
        reply = await commands[name].run(
            Call(core, message, text, "feedhost ", Conversation(), about, commands, True)
        )
    except Mistyped as error:
        raise FeedhostError("rooms.for_example", error, example=error.example) from None
    lines = [reply] if isinstance(reply, str | Line) else reply
    return [line if isinstance(line, str) else line.text for line in lines]


def _run(name: str, *words: str) -> None:
    for line in context.with_core(lambda core: _obey(core, name, words)):
        context.print_text(line)


@click.command()
@click.argument("room")
@click.argument("key", default="")
def join(room: str, key: str) -> None:
    """Join a room, now and after every restart."""
    _run("join", room, key)


@click.command()
@click.argument("room")
def part(room: str) -> None:
    """Leave a room. Its subscriptions stay."""
    _run("part", room)


@click.group("room")
def room_() -> None:
    """Move, copy or remove a room, with all that it has."""


@room_.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def move(source: str, target: str) -> None:
    """Give all that FROM has to TO, on any network, and leave FROM. TO's own settings win."""
    _run("room", "move", source, target)


@room_.command()
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
def copy(source: str, target: str) -> None:
    """Give TO a copy of all that FROM has. TO's own settings win."""
    _run("room", "copy", source, target)


@room_.command()
@click.argument("room")
def remove(room: str) -> None:
    """Leave a room, and delete its subscriptions, watches, settings and waiting lines."""
    _run("room", "remove", room)


watch = click.option("--mention", metavar="NICK", help="Mention this person with each match.")(
    _about_a_room("watch", "[--urgent] [QUERY]", "Announce matches from all of a room's feeds.")
)

COMMANDS = (
    watch,
    _about_a_room("unwatch", "NUMBER|QUERY|all", "End a watch."),
    _about_a_room("pause", "[NAME] [FOR]", "Hold back a room's announcements, or one feed's."),
    _about_a_room("resume", "[NAME]", "End a pause, and announce what was held back."),
    _about_a_room("quiet", "[22:00-08:00 [ZONE]|off]", "Show or set a room's quiet hours."),
    _about_a_room("digest", "[daily 18:00|weekly mon 09:00|off]", "Show or set a room's digest."),
    _about_a_room("timezone", "[ZONE]", "Show or set a room's time zone."),
    _about_a_room("language", "[CODE]", "Show or set the language that a room is spoken to in."),
    join,
    part,
    room_,
)
