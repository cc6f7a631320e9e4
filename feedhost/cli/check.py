"""`feedhost check`"""

import sys
import time
from typing import TYPE_CHECKING

import click

from feedhost.cli import context

if TYPE_CHECKING:
    from feedhost.actions.core import Core
    from feedhost.config import Config


@click.command()
@click.option("--connect", is_flag=True, help="Also sign in and join each room, saying nothing.")
def check(connect: bool) -> None:
    """Validate feedhost.toml, and the settings of plugins."""
    from feedhost.chat.kinds import KINDS, scheme_of

    path, config = context.home().config, context.config()
    configures_plugins = _check_plugins(config)
    if not path.exists():
        click.echo(f"There is no {path}, so the defaults apply. `feedhost init` writes one.")
        return
    if connect and config.chat:
        from feedhost.service.steady_reactor import install_reactor

        install_reactor()
        sys.exit(not context.with_core(_connect))
    if configures_plugins or any(scheme_of(chat) not in KINDS for chat in config.chat.values()):
        context.with_core(_ask_plugins)
    click.echo(f"{path} is valid.")
    if connect:
        click.echo("It names no chat network to connect to.")
    _list_networks(config)


def _check_plugins(config: "Config") -> bool:
    """Returns whether the config has settings for one that is installed."""
    from feedhost.actions import plugin_permissions, plugin_settings
    from feedhost.problems import Problem
    from feedhost.store.engine.database import StoreError
    from feedhost.store.plugins import installs
    from feedhost.store.plugins.existing import existing_database
    from feedhost.updates import setups

    mistakes, notes = [], plugin_permissions.confinement_notes(None)
    installed = {}
    try:
        with existing_database(context.home(), config.database) as conn:
            found = plugin_settings.check(conn, config)
            notes = [*plugin_permissions.confinement_notes(conn), *found.notes]
            installed = installs.everything(conn) if conn else {}
        mistakes = [*found.mistakes, *found.doubts]
    except StoreError as error:
        notes.append(Problem("plugins.not_checked", cause=error.problem))
    for note in notes:
        context.print_text(str(note))
    setups.refuse(mistakes)
    return bool(installed.keys() & config.plugins)


def _list_networks(config: "Config") -> None:
    for name, chat in config.chat.items():
        rooms = ", ".join(room.partition(" ")[0] for room in chat.rooms) or "no rooms"
        click.echo(f"{name}: {rooms}" + ("" if chat.owners else " (no owners)"))


async def _ask_plugins(core: "Core") -> None:
    from feedhost.updates import setups

    core.networks.kinds.check(core.config)
    setups.refuse(await core.installer.self_check(core.config, core.config.plugins))


async def _connect(core: "Core") -> bool:
    from feedhost.actions import status
    from feedhost.delivery.memberships import wanted_rooms
    from feedhost.problems import FeedhostError
    from feedhost.service.chat_check import check_chat
    from feedhost.store.announcing import rooms

    await _ask_plugins(core)
    click.echo(f"{core.home.config} is valid.")
    if (await core.store.read(status.overview, core.home, time.time())).running:
        raise FeedhostError("chat.daemon_is_connected")
    findings = await check_chat(
        core, wanted_rooms(core.config, await core.store.read(rooms.stored))
    )
    for finding in findings:
        context.print_text(f"{finding.place}: {finding.text}")
    return all(finding.is_good for finding in findings)
