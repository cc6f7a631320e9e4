"""The command that says what became of an item."""

import time

import click

from feedhost.cli import context


@click.command(context_settings=context.TEXT_FOLLOWS)
@click.argument("words", nargs=-1, required=True, metavar="LINK|WORDS")
@click.option("--room", "--to", metavar="ROOM", help="[default: each room that has the item]")
@context.json_option
def why(words: tuple[str, ...], room: str | None, as_json: bool) -> None:
    """Say what became of an item: when it was announced, or why it was not."""
    from feedhost.actions import known_rooms
    from feedhost.actions.why import why as ask
    from feedhost.room import CONSOLE_ROOM
    from feedhost.store.announcing import subscriptions

    named = context.room_if_given(room)
    with context.search_transaction() as conn:
        if named:
            known_rooms.check_known(conn, context.config(), named)
        rooms = sorted({s.room for s in subscriptions.visible(conn, named)}) or [
            named or CONSOLE_ROOM
        ]
        answers = {each: ask(conn, each, " ".join(words), time.time()) for each in rooms}
    found = {each: answer for each, answer in answers.items() if answer.outcome}
    if not found and len(rooms) > 1 and not as_json:
        click.echo("Not in any room's feeds as of the last fetch. With --room it says more.")
        return
    for each, answer in (found or answers).items():
        if as_json:
            fate = answer.outcome.fate if answer.outcome else None
            context.print_json({"room": str(each), "fate": fate, "answer": answer.line})
        else:
            context.print_text(f"{each}: {answer.line}" if len(rooms) > 1 else answer.line)


COMMANDS = (why,)
