"""`feedhost plugin ...`"""

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from feedhost.cli import authoring, context

if TYPE_CHECKING:
    from feedhost.actions.core import Core

T = TypeVar("T")


@click.group(commands=[authoring.new, authoring.test])
def plugin() -> None:
    """Install, update and write plugins."""


@plugin.command("list")
@click.option("--available", is_flag=True, help="List what could be installed instead.")
@context.json_option
def list_(available: bool, as_json: bool) -> None:
    """Show the installed plugins, and how their updates are going."""
    from feedhost.actions import plugins

    if available:
        found = context.with_core(plugins.available)
        if as_json:
            for offer in found:
                context.print_json(offer)
        else:
            rows = [[each.name, each.version, each.origin, each.description] for each in found]
            context.print_table(["NAME", "VERSION", "FROM", "DOES"], rows)
        return
    with context.transaction() as conn:
        listed, server_error = plugins.listing(conn), plugins.server_error(conn)
    if as_json:
        for each in listed:
            context.print_json(each)
    elif listed:
        rows = [
            [p.name, p.version, p.origin, p.policy, p.available or "-", p.description]
            for p in listed
        ]
        context.print_table(["NAME", "VERSION", "FROM", "UPDATES", "NEWER", "DOES"], rows)
        for error in filter(None, [server_error, *(each.error for each in listed)]):
            context.print_text(str(error))
    else:
        click.echo("No plugin is installed. See: feedhost plugin list --available")


@plugin.command()
@click.argument("wanted", metavar="NAME|PATH...", nargs=-1, required=True)
def install(wanted: tuple[str, ...]) -> None:
    """Install a plugin by its name, or from a folder such as ./hello."""
    from feedhost.actions import plugins
    from feedhost.plugin_host.package import NAME

    async def one(core: "Core", text: str) -> str:
        folder = Path(text).expanduser()
        if not plugins.is_path(text) and (NAME.fullmatch(text) or not folder.is_dir()):
            try:
                return await plugins.install(core, text.lower())
            except plugins.NotOnOffer:
                if not folder.is_dir():
                    raise
        return await plugins.install_folder(core, folder)

    async def each_in_turn(core: "Core") -> None:
        for text in wanted:
            context.print_text(await one(core, text))

    _change(each_in_turn)


@plugin.command()
@click.argument("names", metavar="[NAME]...", nargs=-1)
def update(names: tuple[str, ...]) -> None:
    """Update the named plugins, or all that are neither pinned nor set to ask."""
    from feedhost.actions import plugins

    outcomes = _change(lambda core: plugins.update(core, names, tell_owners=True))
    for outcome in outcomes:
        context.print_text(outcome.text, err=outcome.state == "failed")
    if not outcomes:
        click.echo("No plugin is installed.")
    sys.exit(int(any(outcome.state == "failed" for outcome in outcomes)))


@plugin.command()
@click.argument("name")
def rollback(name: str) -> None:
    """Go back to the previous version. Updates then skip the present one."""
    from feedhost.actions import plugins

    context.print_text(_change(lambda core: plugins.rollback(core, name)))


@plugin.command()
@click.argument("name")
def remove(name: str) -> None:
    """Uninstall a plugin. Its state is kept."""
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
def dev(folder: Path) -> None:
    """Try a plugin in a console room, and reload it on each save.

    It runs in a scratch home, with the [plugins] and [fetch] settings of yours.
    """
    from feedhost.service.plugin_dev import run_plugin_dev

    run_plugin_dev(folder, context.config())


def _change(work: "Callable[[Core], Awaitable[T]]") -> T:
    from feedhost.service.plugin_sync import change_plugins

    return context.with_core(lambda core: change_plugins(core, work))


COMMANDS = (plugin,)
