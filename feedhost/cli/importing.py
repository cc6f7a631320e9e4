"""Commands that bring feeds and accounts in, and take them out again."""

import re
import sys
import time
from typing import TYPE_CHECKING

import click

from feedhost.cli import context
from feedhost.cli.feeds import fetch_feeds, room_option, warn

if TYPE_CHECKING:
    from feedhost.actions.core import Core
    from feedhost.store.moving.runs import Progress


@click.command("import")
@click.argument("source", metavar="FILE|https://READER")
@click.option("--to", metavar="ROOM", help="NETWORK/NAME.  [default: this terminal]")
@click.option("--fetch", is_flag=True, help="Fetch the file's feeds now.")
@click.option("--login", metavar="NAME", help="Your name in the other reader.")
@click.option("--user", metavar="USER", help="The account here that moves in.")
def import_(source: str, to: str | None, fetch: bool, login: str | None, user: str | None) -> None:
    """Bring in OPML, a list of URLs, a Limnoria config or another reader's account.

    READER is Miniflux, FreshRSS or another server of the Google Reader API. Its password is asked
    for, or read from standard input.
    """
    if not re.match("https?://", source, re.IGNORECASE):
        if login is not None or user is not None:
            raise click.UsageError("--login and --user go with a reader's address, https://READER")
        from feedhost.formats.feedlist import MAX_LIST_BYTES

        file = click.File("rb").convert(source, None, click.get_current_context())
        _import_file(file.read(MAX_LIST_BYTES + 1), to, fetch)
    elif to is not None or fetch:
        raise click.UsageError("--to and --fetch go with a file; an account moves in to --user")
    elif not (login and user):
        raise click.UsageError(
            "a reader's address needs --login, your name there, and --user, your account here;"
            " a list of feeds must be saved to a file first"
        )
    else:
        _import_account(source, login, user)


def _import_file(data: bytes, to: str | None, fetch: bool) -> None:
    from feedhost.actions.lists import import_feeds
    from feedhost.actions.rooms import make_reachable
    from feedhost.cli.english import plural
    from feedhost.formats.feedlist import read_feed_list
    from feedhost.formats.limnoria import is_limnoria

    if is_limnoria(data):
        if to not in (None, "console"):
            raise click.UsageError("a Limnoria config names its own rooms, so leave --to out")
        _import_limnoria(data)
        if fetch:
            fetch_feeds()
        return
    found, room = read_feed_list(data), context.room(to or "console")
    with context.transaction(writing=True) as conn:
        imported = import_feeds(conn, room, found.feeds, time.time(), trusted=True)
        warn(make_reachable(conn, context.config(), room))
    for reason in found.skipped + imported.skipped:
        context.print_text(f"skipped {reason}", err=True)
    present = f"; {imported.present:,} there already" if imported.present else ""
    click.echo(f"Imported {plural(imported.added, 'feed')} into {room}{present}.")
    if fetch and imported.feed_ids:
        fetch_feeds(set(imported.feed_ids.values()))


def _import_limnoria(data: bytes) -> None:
    from feedhost.actions.limnoria import move_in
    from feedhost.cli.english import plural
    from feedhost.formats.limnoria import read_limnoria

    bot, path = read_limnoria(data), context.home().config
    with context.transaction(writing=True) as conn:
        moved = move_in(conn, context.config(), bot, time.time())
    click.echo(f"Imported {plural(moved.added, 'subscription')}. Nothing will be replayed.")
    if moved.new_config:
        path.touch(0o600)
        with path.open("a", encoding="utf-8") as config:
            config.write(moved.new_config)
        click.echo(f"Added the bot's networks to {path}. Add its owners and passwords there.")
        if context.home().wake_daemon():
            click.echo("Then send the running daemon SIGHUP, and it will connect.")
    for note in moved.notes:
        context.print_text(f"note: {note}")


def _import_account(address: str, login: str, name: str) -> None:
    import logging

    from feedhost.actions import accounts
    from feedhost.actions.moving_in.remote import log_in
    from feedhost.actions.moving_in.run import move_in
    from feedhost.cli.english import plural
    from feedhost.cli.progress import stages
    from feedhost.store.moving.runs import Stage

    with context.transaction() as conn:
        user = accounts.existing(conn, name)
    password = _password(login)
    labels = {
        Stage.LISTING: "Subscribing",
        Stage.FETCHING: "Fetching new feeds",
        Stage.COPYING: "Copying what was read and starred",
    }

    async def work(core: "Core") -> "Progress":
        remote = await log_in(core, address, login, password, trusted=True)
        with stages() as show:

            def watch(progress: "Progress") -> None:
                if progress.stage in labels:
                    show(labels[progress.stage], progress.done, progress.total)

            try:
                return await move_in(remote, user, watch)
            except BaseException:
                click.echo("What was copied stays. Run this again for the rest.", err=True)
                raise

    logging.getLogger("feedhost.polling.poller").setLevel(logging.ERROR)
    done = context.with_core(work)
    for reason in done.skipped:
        context.print_text(f"skipped {reason}", err=True)
    marks = f"{plural(done.read, 'item')} marked read, {done.flagged:,} flagged"
    click.echo(f"Imported {plural(done.added, 'feed')} for {user.name}: {marks}.")
    if done.unreachable:
        later = "Their marks follow when they can be."
        click.echo(f"{plural(done.unreachable, 'feed')} could not be fetched. {later}")
    if done.left_behind:
        click.echo(
            f"Not copied: {plural(done.left_behind, 'unread item')} that the feeds no longer list."
            " To keep one, star it there and run this again."
        )


def _password(login: str) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(f"Password of {login} there", hide_input=True, err=True))
    return sys.stdin.buffer.readline().decode("utf-8-sig", "replace").rstrip("\r\n")


@click.command()
@room_option
@click.option("--user", metavar="USER", help="Only this account's.")
@click.option("--flagged", is_flag=True, help="The account's flagged items, as a JSON Feed.")
def export(room: str | None, user: str | None, flagged: bool) -> None:
    """Print the feeds as OPML, or an account's flagged items."""
    from feedhost.actions.lists import export_feeds

    if user is None:
        if flagged:
            raise click.UsageError("--flagged needs --user, to say whose")
        where = context.room_if_given(room)
        with context.transaction() as conn:
            click.echo(export_feeds(conn, where), nl=False)
        return
    if room is not None:
        raise click.UsageError("give either --room or --user")
    from feedhost.actions import accounts, flagged_export

    with context.transaction() as conn:
        found = accounts.existing(conn, user)
        if not flagged:
            click.echo(export_feeds(conn, found.room), nl=False)
            return
        items = [
            item
            for ids in flagged_export.batches(conn, found)
            for item in flagged_export.encode(flagged_export.load(conn, found, ids, time.time()))
        ]
    click.echo(flagged_export.document(found, items), nl=False)


COMMANDS = (import_, export)
