"""`feedhost plugin ...`"""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from feedhost.cli import authoring, context, plugin_choices, plugin_servers

if TYPE_CHECKING:
    from feedhost.actions.core import Core

T = TypeVar("T")

_from_option = click.option(
    "--from", "server", metavar="URL", help="The trusted server to take it from."
)


@click.group(
    commands=[authoring.new, authoring.test, *plugin_choices.COMMANDS, *plugin_servers.COMMANDS]
)
def plugin() -> None:
    """Install, update and write plugins."""


@plugin.command("list")
@click.option("--available", is_flag=True, help="List what could be installed instead.")
@context.json_option
def list_(available: bool, as_json: bool) -> None:
    """Show the installed plugins, and how their updates are going."""
    from feedhost.actions import plugins

    if available:
        from feedhost.actions import plugin_offers

        found = context.with_core(plugin_offers.available)
        if as_json:
            for offer in found:
                context.print_json(offer)
        else:
            rows = [[p.name, p.version, p.server or p.origin, p.description] for p in found]
            context.print_table(["NAME", "VERSION", "FROM", "DOES"], rows)
        return
    with context.transaction() as conn:
        listed, server_errors = plugins.listing(conn), plugins.server_errors(conn)
    if as_json:
        for each in listed:
            context.print_json(each)
    elif listed:
        rows = [
            [p.name, p.version, p.server or p.origin, p.policy, p.available or "-", p.description]
            for p in listed
        ]
        context.print_table(["NAME", "VERSION", "FROM", "UPDATES", "NEWER", "DOES"], rows)
        for note in [*server_errors, *(note for each in listed for note in each.notes)]:
            context.print_text(str(note))
    else:
        click.echo("No plugin is installed. See: feedhost plugin list --available")


@plugin.command()
@click.argument("wanted", metavar="NAME|PATH")
@_from_option
@context.json_option
def info(wanted: str, server: str | None, as_json: bool) -> None:
    """Show a plugin's source, permissions, settings, libraries and README, installed or not."""
    from feedhost.actions import plugin_info

    found = context.with_core(
        lambda core: _by_name_or_path(
            wanted,
            server,
            lambda name: plugin_info.info(core, name, server),
            lambda folder: plugin_info.info_of_folder(core, folder),
        )
    )
    if as_json:
        context.print_json(found)
        return
    for heading, lines in [*found.facts(), ("README", found.readme.splitlines() or ["none"])]:
        context.print_text(heading)
        for line in lines:
            context.print_text(f"  {line.expandtabs()}".rstrip())


@plugin.command()
@click.argument("name")
@click.argument("key", required=False)
@context.json_option
def state(name: str, key: str | None, as_json: bool) -> None:
    """Show what a plugin has stored, or one key of it."""
    from feedhost.actions import plugin_info

    with context.transaction() as conn:
        values = plugin_info.state(conn, context.config(), name, key)
    if as_json:
        context.print_json(values)
    else:
        for line in plugin_info.state_lines(values):
            context.print_text(line)


@plugin.command()
@click.argument("wanted", metavar="NAME|PATH...", nargs=-1, required=True)
@_from_option
def install(wanted: tuple[str, ...], server: str | None) -> None:
    """Install a plugin by its name, or from a folder such as ./hello.

    This grants the permissions that it declares, which `plugin info` shows beforehand.
    """
    from feedhost.actions import plugin_installing

    async def each_in_turn(core: "Core") -> None:
        for text in wanted:
            installed = await _by_name_or_path(
                text,
                server,
                lambda name: plugin_installing.install(core, name, server, use_pip=True),
                lambda folder: plugin_installing.install_folder(core, folder),
            )
            context.print_text(str(installed))

    context.with_core(each_in_turn)


@plugin.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
def update(names: tuple[str, ...]) -> None:
    """Update the named plugins, or all that are neither pinned nor waiting for an owner."""
    from feedhost.actions.plugin_updates import Outcome, Update

    def report(outcome: Outcome) -> None:
        context.print_text(outcome.text, err=outcome.state == "failed")

    outcomes = context.with_core(
        lambda core: Update(core, names, use_pip=True, tell_owners=True, report=report).run()
    )
    if not outcomes:
        click.echo("No plugin is installed.")
    sys.exit(int(any(outcome.state == "failed" for outcome in outcomes)))


@plugin.command()
@click.argument("name")
@click.option("--state", "with_state", is_flag=True, help="Also undo all that it has stored since.")
def rollback(name: str, with_state: bool) -> None:
    """Go back to the previous version. Updates then skip the present one."""
    from feedhost.actions import plugins

    done = context.with_core(lambda core: plugins.rollback(core, name, with_state))
    context.print_text(str(done))


@plugin.command()
@click.argument("name")
def remove(name: str) -> None:
    """Uninstall a plugin. Its state and settings are kept."""
    from feedhost.actions import plugins

    context.print_text(context.with_core(lambda core: plugins.remove(core, name)))


def _add_policy_command(verb: str, policy: str, help: str) -> None:
    @plugin.command(verb, help=help)
    @click.argument("name")
    def set_policy(name: str) -> None:
        from feedhost.actions import plugins
        from feedhost.store.plugins.installs import Policy

        with context.transaction(writing=True) as conn:
            context.print_text(plugins.set_policy(conn, name, Policy(policy)))


_add_policy_command("pin", "pinned", "Keep a plugin at its version.")
_add_policy_command("ask", "ask", "Tell the owners of a new version, and wait for them.")
_add_policy_command("unpin", "auto", "Update a plugin automatically, after `pin` or `ask`.")


@plugin.command()
@click.argument("folder", metavar="[PATH]", default=".", type=click.Path(path_type=Path))
@click.option(
    "--chat", "networks", metavar="NAME", multiple=True, help="Also connect to your [chat.NAME]."
)
def dev(folder: Path, networks: tuple[str, ...]) -> None:
    """Try a plugin in a console room, and reload it on each save.

    It runs confined in a scratch home, with your settings for it and your [fetch] settings.
    """
    from feedhost.service.plugin_dev import run_plugin_dev

    run_plugin_dev(folder, context.home(), context.config(), networks)


async def _by_name_or_path(
    text: str,
    server: str | None,
    by_name: Callable[[str], Awaitable[T]],
    by_path: Callable[[Path], Awaitable[T]],
) -> T:
    from feedhost.actions.plugin_offers import NotOnOffer, is_path
    from feedhost.plugin_host.package import NAME

    folder = Path(text).expanduser()
    if is_path(text) and server:
        raise click.UsageError("--from goes with a name, not with a path.")
    if server or (not is_path(text) and (NAME.fullmatch(text) or not folder.is_dir())):
        try:
            return await by_name(text if "://" in text else text.lower())
        except NotOnOffer:
            if server or not folder.is_dir():
                raise
    return await by_path(folder)


COMMANDS = (plugin,)
