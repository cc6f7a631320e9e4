"""Commands about the daemon and its config."""

import signal
import sys
import time
from contextlib import suppress

import click

from feedhost.cli import context, garbage
from feedhost.cli.check import check


@click.command()
@click.option("--join", "joins", multiple=True, metavar="URL", help="ircs://HOST/#room")
@click.option("--feed", "feeds", multiple=True, metavar="URL", help="A feed or a site to follow.")
@click.option("--nick", help="The nick for --join.  [default: feedhost]")
@click.option("--owner", "owners", multiple=True, metavar="ID", help="account:NAME or mask:MASK")
def run(
    joins: tuple[str, ...], feeds: tuple[str, ...], nick: str | None, owners: tuple[str, ...]
) -> None:
    """Run the daemon, in the foreground.

    With no chat configured, this terminal is the room.
    """
    home = context.home()
    home.lock()
    signal.signal(signal.SIGHUP, lambda *_: None)  # the config has yet to be read

    import logging

    from feedhost.service.inherited_sockets import take_inherited_sockets

    sockets = take_inherited_sockets()

    from feedhost.service.steady_reactor import install_reactor

    reactor = install_reactor()

    import feedhost.net.http  # noqa: F401 - now, or the first fetch would hold up chat
    from feedhost.service.daemon import serve
    from feedhost.service.logs import start_logging
    from feedhost.service.run_options import RunOptions
    from feedhost.service.wiring import run_reactor

    start_logging(logging.INFO)
    sys.setswitchinterval(0.001)  # a reply must not queue behind a sweep for the interpreter
    options = RunOptions(joins, feeds, nick, owners)
    garbage.end_imports(garbage.IN_THE_DAEMON)
    with suppress(KeyboardInterrupt):
        run_reactor(reactor, lambda: serve(reactor, home, options, sockets))


@click.command()
def init() -> None:
    """Write a commented feedhost.toml."""
    from importlib_resources import files

    from feedhost.problems import FeedhostError

    path = context.home().config
    if path.exists():
        raise FeedhostError("cli.config_exists", path=path)
    path.touch(0o600)
    path.write_bytes(files("feedhost.config").joinpath("example.toml").read_bytes())
    click.echo(f"Wrote {path}")


@click.command()
@click.argument("name", required=False)
@context.json_option
def status(name: str | None, as_json: bool) -> None:
    """Say how the daemon, its rooms and its feeds are doing, or one feed."""
    from feedhost.actions import fates, lists
    from feedhost.actions import status as statuses
    from feedhost.actions.naming import named

    now = time.time()
    with context.transaction() as conn:
        if name:
            for listed in (found := lists.listing(conn, named(conn, None, name))):
                text, room = statuses.of_feed(conn, listed, now), listed.subscription.room
                if as_json:
                    counts = fates.counts(conn, listed.subscription, now)
                    context.print_json({"status": text, "room": str(room), "fates": counts})
                else:
                    context.print_text(f"{room}: {text}" if len(found) > 1 else text)
            return
        overview = statuses.overview(conn, context.home(), now)
    if as_json:
        context.print_json(overview)
    else:
        for line in overview.lines(now):
            context.print_text(line)


COMMANDS = (run, init, check, status)
