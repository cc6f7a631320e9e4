"""Commands about the daemon and its config."""

import signal
import sys
import time
from contextlib import suppress

import click

from feedhost.cli import context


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

    from feedhost.service.daemon import serve
    from feedhost.service.logs import start_logging
    from feedhost.service.run_options import RunOptions
    from feedhost.service.wiring import run_reactor

    start_logging(logging.INFO)
    sys.setswitchinterval(0.001)  # a reply must not queue behind a sweep for the interpreter
    options = RunOptions(joins, feeds, nick, owners)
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
@click.option("--connect", is_flag=True, help="Also sign in and join each room, saying nothing.")
def check(connect: bool) -> None:
    """Validate feedhost.toml."""
    path, config = context.home().config, context.config()
    if not path.exists():
        click.echo(f"There is no {path}, so the defaults apply. `feedhost init` writes one.")
        return
    click.echo(f"{path} is valid.")
    if connect:
        _check_chat()
        return
    for name, chat in config.chat.items():
        rooms = ", ".join(room.partition(" ")[0] for room in chat.rooms) or "no rooms"
        click.echo(f"{name}: {rooms}" + ("" if chat.owners else " (no owners)"))


def _check_chat() -> None:
    import logging

    from feedhost.service.steady_reactor import install_reactor

    reactor = install_reactor()

    from feedhost.actions import status as statuses
    from feedhost.delivery.memberships import wanted_rooms
    from feedhost.problems import FeedhostError
    from feedhost.service.chat_check import check_chat
    from feedhost.service.logs import start_logging
    from feedhost.service.wiring import run_reactor
    from feedhost.store.announcing import rooms

    config = context.config()
    if not config.chat:
        click.echo("It names no chat network to connect to.")
        return
    with context.transaction() as conn:
        if statuses.overview(conn, context.home(), time.time()).running:
            raise FeedhostError("chat.daemon_is_connected")
        wanted = wanted_rooms(config, rooms.stored(conn))
    start_logging(logging.WARNING)
    findings = run_reactor(reactor, lambda: check_chat(reactor, config, wanted))
    for finding in findings:
        context.print_text(f"{finding.place}: {finding.text}")
    if not all(finding.is_good for finding in findings):
        sys.exit(1)


@click.command()
@click.argument("name", required=False)
@context.json_option
def status(name: str | None, as_json: bool) -> None:
    """Say how the daemon, its rooms and its feeds are doing, or one feed."""
    from feedhost.actions import lists
    from feedhost.actions import status as statuses
    from feedhost.actions.naming import named

    now = time.time()
    with context.transaction() as conn:
        if name:
            for listed in lists.listing(conn, named(conn, None, name)[:1]):
                text = statuses.of_feed(conn, listed, now)
                context.print_json({"status": text}) if as_json else context.print_text(text)
            return
        overview = statuses.overview(conn, context.home(), now)
    if as_json:
        context.print_json(overview)
    else:
        for line in overview.lines(now):
            context.print_text(line)


COMMANDS = (run, init, check, status)
